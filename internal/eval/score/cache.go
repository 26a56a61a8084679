package score

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"

	"agentv/internal/config"
	"agentv/internal/record/store"
)

// VerdictCache gives a question the same verdict every time.
type VerdictCache interface {
	// Decide returns the verdict kept under key, or else calls ask and keeps its verdict. An error is not kept.
	Decide(ctx context.Context, key string, ask func() (Judgement, error)) (Judgement, error)
}

type storeCache struct {
	open   func(context.Context) (*store.Store, error)
	asking singleflight.Group
}

// NewStoreCache keeps verdicts in the store, which it opens only when a judge is needed.
// Cases that ask the same question at once get one verdict, on several machines too.
func NewStoreCache(open func(context.Context) (*store.Store, error)) VerdictCache {
	return &storeCache{open: open}
}

// CacheFor is NewStoreCache, or nil when JUDGE_CACHE is off.
func CacheFor(env config.Env, open func(context.Context) (*store.Store, error)) VerdictCache {
	switch strings.ToLower(env["JUDGE_CACHE"]) {
	case "off", "false", "no", "0":
		return nil
	}
	return NewStoreCache(open)
}

func (c *storeCache) Decide(ctx context.Context, key string, ask func() (Judgement, error)) (Judgement, error) {
	for {
		mine := false
		shared, err, _ := c.asking.Do(key, func() (any, error) {
			mine = true
			return c.decide(ctx, key, ask)
		})
		// The case that asked for us may have been stopped, which says nothing about the judge.
		if !mine && errors.Is(err, context.Canceled) && ctx.Err() == nil {
			continue
		}
		verdict, _ := shared.(Judgement)
		return verdict, err
	}
}

func (c *storeCache) decide(ctx context.Context, key string, ask func() (Judgement, error)) (Judgement, error) {
	db, err := c.open(ctx)
	if err != nil {
		return Judgement{}, err
	}
	verdict, err := keptVerdict(ctx, db, key)
	if !errors.Is(err, sql.ErrNoRows) {
		return verdict, err
	}
	if verdict, err = ask(); err != nil {
		return verdict, err
	}
	err = db.Write(ctx, func(tx store.Tx) error {
		_, err := tx.ExecContext(ctx,
			`INSERT INTO verdicts (question, score, reason, created_at) VALUES ($1, $2, $3, $4) ON CONFLICT (question) DO NOTHING`,
			key, verdict.Score, store.Text(verdict.Reason), time.Now().UnixMicro())
		if err == nil {
			verdict, err = keptVerdict(ctx, tx, key) // another process may have been first
		}
		return err
	})
	return verdict, err
}

func keptVerdict(ctx context.Context, db store.SQL, key string) (verdict Judgement, err error) {
	err = db.QueryRowContext(ctx, `SELECT score, reason FROM verdicts WHERE question = $1`, key).Scan(&verdict.Score, &verdict.Reason)
	return verdict, err
}
