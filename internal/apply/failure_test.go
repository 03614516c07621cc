package apply

import (
	"errors"
	"io"
	"net/url"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestWhenAnErrorFailsAPool(t *testing.T) {
	const never = 0
	for name, c := range map[string]struct {
		err   error
		tries int
	}{
		"a refusal, at once":                  {apierrors.NewForbidden(schema.GroupResource{}, "a", errors.New("quota")), 1},
		"an unknown field, at once":           {apierrors.NewInternalError(errors.New(".spec.x: field not declared in schema")), 1},
		"a broken webhook, in a while":        {apierrors.NewInternalError(errors.New("failed calling webhook")), slipsForgiven + 1},
		"a right that is lacking, in a while": {apierrors.NewForbidden(schema.GroupResource{}, "a", errors.New(`User "u" cannot patch resource`)), slipsForgiven + 1},
		"a busy API server, never":            {apierrors.NewTooManyRequests("busy", 1), never},
		"a time-out, never":                   {apierrors.NewTimeoutError("slow", 0), never},
		"a connection that fell, never":       {&url.Error{Op: "Patch", Err: io.EOF}, never},
	} {
		got, record := never, &record{}
		for try := 1; try < 20 && got == never; try++ {
			if outcome := failed(record, nil, c.err); outcome.Failure != nil {
				got = try
			} else if outcome.Done() || outcome.RetryAt.IsZero() {
				t.Errorf("%s: it is not tried again", name)
			}
		}
		if got != c.tries {
			t.Errorf("%s: it failed at try %d", name, got)
		}
	}
}

func TestAnOutageUsesUpNoForgiveness(t *testing.T) {
	record := &record{}
	for range 2 * slipsForgiven {
		failed(record, nil, apierrors.NewTooManyRequests("busy", 1))
	}
	if outcome := failed(record, nil, errOvertaken); outcome.Failure != nil {
		t.Errorf("a race failed the pool: %v", outcome.Failure)
	}
}
