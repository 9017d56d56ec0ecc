package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belfry/belfry/client"
	"github.com/belfry/belfry/internal/manifest"
	"github.com/belfry/belfry/internal/phrase"
	"github.com/belfry/belfry/internal/spec"
	"github.com/belfry/belfry/schemas"
)

// definitionFlags are the ways to give a schedule or a timetable beside the
// WHEN argument. Each one that is set wins over WHEN and the file.
type definitionFlags struct {
	file, timezone, shift string
	regions, calendars    []string

	at, timetable, payload, description, catchUp string
	track                                        bool
}

const whenHelp = `WHEN is a cron expression, a phrase such as "every weekday at 07:30", or the whole
definition as JSON. A phrase with a word that is not understood is refused.`

func (f *definitionFlags) addTiming(cmd *cobra.Command) {
	addFileFlag(cmd, &f.file)
	flags := cmd.Flags()
	flags.StringVarP(&f.timezone, "timezone", "z", "", "IANA `zone`, such as Europe/Berlin")
	flags.StringSliceVar(&f.regions, "holidays", nil, "skip the public holidays of these `regions`, such as US,DE-BY")
	flags.StringSliceVar(&f.calendars, "calendar", nil, "skip the closures of the saved calendars with these `names`")
	flags.StringVar(&f.shift, "shift", "", "move to the `next|previous` business day instead of skipping")
}

func (f *definitionFlags) addSchedule(cmd *cobra.Command) {
	f.addTiming(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.at, "at", "", "fire once, at this `time` or \"now\"")
	flags.StringVar(&f.timetable, "timetable", "", "follow the saved timetable with this `name`")
	flags.StringVar(&f.payload, "payload", "", "`JSON` that each trigger carries")
	flags.StringVar(&f.description, "description", "", "what the schedule is for")
	flags.StringVar(&f.catchUp, "catch-up", "", "what to send after an outage: `latest|all|none`")
	flags.BoolVar(&f.track, "track", false, "follow each run to its result")
}

func addFileFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVarP(path, "file", "f", "", "read the definition from a YAML or JSON `file`, or - for stdin")
}

func (f *definitionFlags) schedule(c *call, when []string) (schemas.Schedule, error) {
	if len(when) == 0 && f.file+f.at+f.timetable == "" {
		return schemas.Schedule{}, errors.New(`say when it fires: give a cron or a phrase such as "every day at 09:00", or --at, --timetable or --file`)
	}
	s, err := readDefinition(c, f.file, when, phrase.Parse)
	if err != nil {
		return s, err
	}
	f.amend(&s.Timing)
	s.At, s.Timetable = cmp.Or(f.at, s.At), cmp.Or(f.timetable, s.Timetable)
	s.Description, s.CatchUp = cmp.Or(f.description, s.Description), cmp.Or(schemas.Policy(f.catchUp), s.CatchUp)
	if f.track && s.Run == nil {
		s.Run = &schemas.Run{}
	}
	if f.payload != "" {
		s.Payload, err = readPayload(f.payload)
	}
	return s, err
}

func (f *definitionFlags) timing(c *call, when []string) (schemas.Timing, error) {
	t, err := readDefinition(c, f.file, when, func(text string) (t schemas.Timing, err error) {
		s, err := phrase.Parse(text)
		if err != nil {
			return t, err
		}
		// Decoding refuses whatever part of the phrase a timetable cannot hold.
		err = spec.Decode([]byte(jsonText(s, "")), &t)
		return t, err
	})
	f.amend(&t)
	return t, err
}

func (f *definitionFlags) amend(t *schemas.Timing) {
	t.Timezone = cmp.Or(f.timezone, t.Timezone)
	if f.regions == nil && f.calendars == nil && f.shift == "" {
		return
	}
	t.Holidays = cmp.Or(t.Holidays, &schemas.Holidays{})
	t.Holidays.Shift = cmp.Or(f.shift, t.Holidays.Shift)
	if f.regions != nil {
		t.Holidays.Regions = f.regions
	}
	if f.calendars != nil {
		t.Holidays.Calendars = f.calendars
	}
}

// readDefinition reads the file, or else the argument, as JSON or with parse.
func readDefinition[T any](c *call, path string, args []string, parse func(string) (T, error)) (value T, err error) {
	switch {
	case path != "" && len(args) > 0:
		return value, errors.New("give the definition as an argument or with --file, not both")
	case path != "":
		files, err := manifest.Load(c.cmd.InOrStdin(), path)
		if err != nil {
			return value, err
		}
		if len(files) > 1 {
			return value, fmt.Errorf("%s is a folder: use belfry apply", path)
		}
		return manifest.ReadOne[T](files[0])
	case len(args) == 0:
		return value, nil
	case strings.HasPrefix(strings.TrimSpace(args[0]), "{"):
		err := spec.Decode([]byte(args[0]), &value)
		return value, err
	}
	return parse(args[0])
}

func readPayload(text string) (json.RawMessage, error) {
	if !json.Valid([]byte(text)) {
		return nil, schemas.Invalid("--payload", text, `it takes JSON, such as '{"kind": "sales"}' or '"some text"'`)
	}
	return spec.CheckPayload("payload", json.RawMessage(text))
}

func addRevisionFlag(cmd *cobra.Command) {
	cmd.Flags().Uint64("revision", 0, "only if the stored revision is `N` (0: only if nothing is stored)")
}

// conditions holds the condition of --revision, if it is given.
func (c *call) conditions() []client.Condition {
	if !c.cmd.Flags().Changed("revision") {
		return nil
	}
	revision, _ := c.cmd.Flags().GetUint64("revision")
	return []client.Condition{client.IfRevision(revision)}
}
