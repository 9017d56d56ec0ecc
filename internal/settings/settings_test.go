package settings

import (
	"strings"
	"testing"
	"time"
)

func TestValuesAreReadAsPeopleWriteThem(t *testing.T) {
	for variable, value := range map[string]string{
		"BELFRY_TIMEZONE": "europe/berlin", "BELFRY_RETENTION": "5w", "BELFRY_GRACE": "30", "BELFRY_RETENTION_BYTES": "2 GiB",
		"BELFRY_NATS_TLS_CA": "", "BELFRY_CATCHUP_RATE": "7", "BELFRY_PORT": "tcp://10.0.0.1:8377",
		"NAMESPACE": "not.ours",
	} {
		t.Setenv(variable, value)
	}
	s, err := Load()
	if err != nil || s.Timezone != "Europe/Berlin" || time.Duration(s.Retention) != 840*time.Hour || time.Duration(s.Grace) != 30*time.Second ||
		s.RetentionBytes != 2<<30 || s.CatchupRate != 7 || s.Namespace != "belfry" {
		t.Fatalf("got %+v, %v", s, err)
	}
	if err := Unknown(); err == nil || !strings.Contains(err.Error(), "BELFRY_PORT") {
		t.Fatalf("Unknown returned %v", err)
	}
}

func TestABadValueIsNamedWithoutItsSecret(t *testing.T) {
	for _, setting := range []string{
		"NATS_URL=nats://u:hunter2@[", "NATS_URL=nats://u:hunter2/x@host", "NATS_URL=", "NATS_CREDS=hunter2", "NATS_NKEY=SUhunter2", "NATS_TLS_CA=hunter2", "REDIS_TLS_KEY=hunter2",
		"REDIS_URL=redis://:hunter2%@host", "REDIS_URL=http://:hunter2@host", "REDIS_MODE=ring",
		"NAMESPACE=a.b", "HTTP_ADDR=8377", "TIMEZONE=Local", "MIN_INTERVAL=0", "GRACE=soon", "CATCHUP_RATE=0", "CATCHUP_LIMIT=-1",
		"RETENTION_BYTES=lots", "STREAM_REPLICAS=0", "LOG_LEVEL=loud", "LOG_FORMAT=xml", "PPROF_ADDR=0.0.0.0:6060",
	} {
		t.Run(setting, func(t *testing.T) {
			variable, value, _ := strings.Cut("BELFRY_"+setting, "=")
			t.Setenv(variable, value)
			if _, err := Load(); err == nil || !strings.Contains(err.Error(), variable) || strings.Contains(err.Error(), "hunter2") {
				t.Fatalf("got %v", err)
			}
		})
	}
}
