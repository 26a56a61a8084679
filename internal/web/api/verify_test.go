package api

import (
	"testing"
	"testing/synctest"
	"time"

	"agentv/internal/record/seal"
)

func TestAuditsAreDroppedOnceTheyAreTooOldToShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		audits := newPublicAudits(nil, nil)
		for i := range int64(10) {
			audits.remember(sealing{"run", i}, seal.Audit{VerifiedAt: time.Now()})
			time.Sleep(auditLife / 3)
		}
		if _, shared := audits.fresh(sealing{"run", 9}); !shared || audits.recent.Len() != 3 {
			t.Errorf("the last is shared: %v; %d are kept, want 3", shared, audits.recent.Len())
		}
	})
}
