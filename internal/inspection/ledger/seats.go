package ledger

import (
	"context"
	"fmt"
	"sync"

	"agentv/internal/record/store"
)

type seats struct {
	holder string

	mu       sync.Mutex
	numbers  map[string]int
	releases []func()
}

// Seat takes, until Close, the lowest number that no other live process on this store has under a name,
// so a process that replaces a dead one gets its number. Asked again it gives the same, unless
// another process took that one while the database had forgotten its locks.
func (l *Ledger) Seat(ctx context.Context, name string) (int, error) {
	s := &l.seats
	s.mu.Lock()
	defer s.mu.Unlock()
	seat := func(number int) string { return store.Text(fmt.Sprintf("%s %d", name, number)) }
	if number, seated := s.numbers[name]; seated {
		var holder string
		err := l.db.QueryRowContext(ctx, `SELECT holder FROM seats WHERE name = $1`, seat(number)).Scan(&holder)
		if err != nil || holder == s.holder {
			return number, err
		}
	}
	for number := 0; ; number++ {
		release, held, err := l.db.Claim(ctx, seat(number))
		if err != nil {
			return 0, err
		}
		if held {
			s.numbers[name], s.releases = number, append(s.releases, release)
			return number, l.write(ctx, `INSERT INTO seats VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET holder = $2`, seat(number), s.holder)
		}
	}
}

func (s *seats) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, release := range s.releases {
		release()
	}
	s.releases = nil
}
