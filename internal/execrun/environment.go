package execrun

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/belfry/belfry/schemas"
)

// environment adds the trigger's variables to base, and removes all of
// Belfry's settings from it, since even a URL can hold a password.
func environment(base []string, t schemas.Trigger) []string {
	env := slices.DeleteFunc(slices.Clone(base), func(entry string) bool {
		return strings.HasPrefix(strings.ToUpper(entry), "BELFRY_")
	})
	set := func(name, value string) { env = append(env, "BELFRY_TRIGGER_"+name+"="+value) }
	set("ID", t.ID)
	set("SCHEDULE", t.Schedule)
	set("SOURCE", string(t.Source))
	set("SCHEDULED_FOR", t.ScheduledFor.Format(time.RFC3339))
	set("FIRED_AT", t.FiredAt.Format(schemas.StampLayout))
	set("CATCH_UP", strconv.FormatBool(t.CatchUp))
	if t.Payload != nil {
		set("PAYLOAD", string(t.Payload))
	}
	if t.ReportTo != "" {
		set("ATTEMPT", strconv.Itoa(t.Attempt))
		set("DEADLINE", t.Deadline.Format(schemas.StampLayout))
	}
	return env
}
