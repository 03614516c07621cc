package rollout

import (
	"time"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
)

const day = 24 * time.Hour

// NextOpening returns the first moment, from now on, at which a window is open.
//
// A window is open whenever the clock on the wall shows a time inside it. So it
// is shorter, or skipped, on the night when clocks go forward, and longer when they go back.
func NextOpening(window *v1alpha1.Window, zone *time.Location, now time.Time) time.Time {
	if window == nil {
		return now
	}
	start := parseClock(window.Start)
	length := (parseClock(window.End) - start + day) % day
	for t := now.In(zone); ; {
		sinceStart := (wallClock(t) - start + day) % day
		if sinceStart < length || length == 0 {
			return t.In(now.Location())
		}
		opening := t.Add(day - sinceStart)
		// The wall clock keeps pace with real time only until the zone's offset changes.
		if _, change := t.ZoneBounds(); change.After(t) && change.Before(opening) {
			opening = change
		}
		t = opening
	}
}

// parseClock reads "HH:MM", which the CRD has checked.
func parseClock(text string) time.Duration {
	t, _ := time.Parse("15:04", text)
	return wallClock(t)
}

func wallClock(t time.Time) time.Duration {
	hour, minute, second := t.Clock()
	return time.Duration((hour*60+minute)*60+second)*time.Second + time.Duration(t.Nanosecond())
}
