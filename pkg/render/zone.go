package render

import (
	"time"
	_ "time/tzdata" // The image has no files but the program.

	"github.com/poolpatch/poolpatch/pkg/overlay"
)

// zone returns the time zone of the pool's rollout window, or nil if there is no window.
func (p *poolRenderer) zone() *time.Location {
	rollout := p.set.Spec.Rollout
	if rollout == nil || rollout.Window == nil {
		return nil
	}
	const path = "window.timeZone"
	name, err := p.variables.expand(rollout.Window.TimeZone, new(overlay.MaxBytes))
	if err != nil {
		p.fail(SourceRollout, path, "%v", err)
		return nil
	}
	if p.zones[name] == nil {
		// "Local" would be whatever zone the operator happens to run in.
		zone, err := time.LoadLocation(name)
		if err != nil || name == "Local" || name == "" && rollout.Window.TimeZone != "" {
			p.fail(SourceRollout, path, "%.60q is not a time zone; give a name such as Europe/Oslo", name)
			return nil
		}
		p.zones[name] = zone
	}
	return p.zones[name]
}
