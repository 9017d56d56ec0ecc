// Package settings reads Belfry's settings from the environment and opens the
// connections that they describe. None of its errors carries a secret.
package settings

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/kelseyhightower/envconfig"

	"github.com/belfry/belfry/internal/spec"
	"github.com/belfry/belfry/schemas"
)

const prefix = "BELFRY"

// Off is the value of BELFRY_HTTP_ADDR that turns the listener off.
const Off = "off"

// Settings holds every BELFRY_ variable. A field's variable is its path in
// upper case, joined by underscores. No field has an envconfig tag, since that
// would also read the variable without the prefix.
type Settings struct {
	NATS  NATS
	Redis Redis
	HTTP  struct {
		Addr     string `default:"127.0.0.1:8377"`
		Password string
	}
	Log struct {
		Level  slog.Level `default:"info"`
		Format string     `default:"text"`
	}
	Namespace      schemas.Namespace `default:"belfry"`
	Timezone       string            `default:"UTC"`
	MinInterval    Duration          `default:"1s" split_words:"true"`
	Grace          Duration          `default:"15s"`
	CatchupRate    int               `default:"1000" split_words:"true"`
	CatchupLimit   int               `default:"10000" split_words:"true"`
	Retention      Duration          `default:"840h"`
	RetentionBytes Bytes             `split_words:"true"`
	StreamReplicas *int              `split_words:"true"`
	StrictChanges  bool              `split_words:"true"`
	PprofAddr      string            `split_words:"true"`
}

// Duration is written as a schedule's durations are.
type Duration time.Duration

// Decode implements envconfig.Decoder.
func (d *Duration) Decode(text string) error {
	parsed, err := spec.ParseDuration("duration", schemas.Duration(text))
	*d = Duration(parsed)
	return err
}

// Bytes is a size such as "10GiB". Zero means that none was given.
type Bytes int64

// Decode implements envconfig.Decoder.
func (b *Bytes) Decode(text string) error {
	n, err := humanize.ParseBytes(text)
	if err != nil || n < 1<<20 || n > 1<<60 {
		return errors.New("write a size of 1MiB or more, such as 10GiB")
	}
	*b = Bytes(n)
	return nil
}

// Load reads and checks the settings. An error names the variable.
func Load() (Settings, error) {
	var s Settings
	if err := envconfig.Process(prefix, &s); err != nil {
		if bad, ok := errors.AsType[*envconfig.ParseError](err); ok {
			return s, fmt.Errorf("%s=%s: %w", bad.KeyName, schemas.Quote(bad.Value), bad.Err)
		}
		return s, fmt.Errorf("read settings: %w", err)
	}
	return s, s.check()
}

// Unknown reports a BELFRY_ variable that is no setting. That deserves only a
// warning: Kubernetes injects such names for a Service called belfry.
func Unknown() error { return envconfig.CheckDisallowed(prefix, &Settings{}) }

func (s *Settings) check() error {
	zone, zoneErr := spec.ParseZone("BELFRY_TIMEZONE", s.Timezone)
	if zoneErr == nil {
		s.Timezone = zone.String()
	}
	pprof, _ := netip.ParseAddrPort(s.PprofAddr)
	replicas := 1
	if s.StreamReplicas != nil {
		replicas = *s.StreamReplicas
	}
	return errors.Join(
		zoneErr,
		s.Namespace.Check("BELFRY_NAMESPACE"),
		s.NATS.check(),
		s.Redis.check(),
		require(s.HTTP.Addr == Off || isAddr(s.HTTP.Addr), "HTTP_ADDR", s.HTTP.Addr, `write host:port, or "off"`),
		require(s.PprofAddr == "" || pprof.Addr().IsLoopback(), "PPROF_ADDR", s.PprofAddr, "write a loopback address, such as 127.0.0.1:6060"),
		require(s.Log.Format == "text" || s.Log.Format == "json", "LOG_FORMAT", s.Log.Format, "write text or json"),
		atLeast("MIN_INTERVAL", s.MinInterval, time.Second),
		atLeast("GRACE", s.Grace, time.Second),
		atLeast("RETENTION", s.Retention, time.Second),
		require(s.CatchupRate >= 1, "CATCHUP_RATE", strconv.Itoa(s.CatchupRate), "write 1 or more"),
		require(s.CatchupLimit >= 0, "CATCHUP_LIMIT", strconv.Itoa(s.CatchupLimit), "write 0 or more"),
		require(replicas >= 1 && replicas <= 5, "STREAM_REPLICAS", strconv.Itoa(replicas), "write 1 to 5"),
	)
}

func require(ok bool, variable, value, allowed string) error {
	if ok {
		return nil
	}
	return schemas.Invalid(prefix+"_"+variable, value, allowed)
}

func atLeast(variable string, d Duration, least time.Duration) error {
	return require(time.Duration(d) >= least, variable, time.Duration(d).String(), "write "+least.String()+" or more")
}

func isAddr(addr string) bool {
	_, port, err := net.SplitHostPort(addr)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	return err == nil
}
