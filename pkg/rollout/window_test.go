package rollout_test

import (
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/rollout"
)

func TestNextOpening(t *testing.T) {
	// In 2030 Oslo's clocks go forward at 01:00 UTC on 31 March, and back at 01:00 UTC on 27 October.
	for _, c := range []struct{ name, start, end, zone, now, want string }{
		{"at its start it is open", "01:00", "05:00", "UTC", "01-10 01:00", "01-10 01:00"},
		{"at its end it is closed", "01:00", "05:00", "UTC", "01-10 05:00", "01-11 01:00"},
		{"it follows its zone", "01:00", "05:00", "Asia/Kolkata", "01-10 12:00", "01-10 19:30"},
		{"before midnight", "23:00", "02:00", "UTC", "01-10 23:30", "01-10 23:30"},
		{"after midnight", "23:00", "02:00", "UTC", "01-10 01:59", "01-10 01:59"},
		{"closed by day", "23:00", "02:00", "UTC", "01-10 02:00", "01-10 23:00"},
		{"the morning after clocks go forward", "04:00", "05:00", "Europe/Oslo", "03-30 12:00", "03-31 02:00"},
		{"a start that is skipped opens at the change", "02:30", "04:00", "Europe/Oslo", "03-30 12:00", "03-31 01:00"},
		{"a window that is skipped waits a day", "02:15", "02:45", "Europe/Oslo", "03-30 12:00", "04-01 00:15"},
		{"a repeated hour opens twice", "02:15", "02:45", "Europe/Oslo", "10-27 00:50", "10-27 01:15"},
		{"the morning after clocks go back", "04:00", "05:00", "Europe/Oslo", "10-26 12:00", "10-27 03:00"},
	} {
		zone, zoneErr := time.LoadLocation(c.zone)
		now, nowErr := time.Parse("2006-01-02 15:04", "2030-"+c.now)
		if zoneErr != nil || nowErr != nil {
			t.Fatal(zoneErr, nowErr)
		}
		if got := rollout.NextOpening(&v1alpha1.Window{Start: c.start, End: c.end}, zone, now).Format("01-02 15:04"); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}
