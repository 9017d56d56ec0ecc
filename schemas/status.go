package schemas

import "time"

// Status describes the whole namespace.
type Status struct {
	Namespace Namespace `json:"namespace"`
	Schedules int       `json:"schedules"`
	// Timezone and MinInterval are the answering replica's settings, with which
	// a caller can check a schedule as a put would.
	Timezone    string   `json:"timezone"`
	MinInterval Duration `json:"min_interval"`
	// Attended is true when every schedule is loaded and being fired.
	Attended bool      `json:"attended"`
	Shards   int       `json:"shards"`
	Replicas []Replica `json:"replicas"`
	// Lateness is the worst of any replica's in the last minute.
	Lateness Lateness `json:"lateness"`
	// LatenessHistory has a point for each ten seconds with live triggers in
	// the last fifteen minutes, oldest first.
	LatenessHistory []Lateness `json:"lateness_history"`
	// Backlog counts catch-ups and backfills that are planned and not yet sent.
	Backlog  int `json:"catch_up_backlog"`
	OpenRuns int `json:"open_runs"`
	// RecentMisses holds the last few spans that running replicas recorded, newest first.
	RecentMisses []Missed `json:"recent_misses"`
}

// Replica describes one running process.
type Replica struct {
	ID        string    `json:"id"`
	Version   string    `json:"version"`
	StartedAt time.Time `json:"started_at"`
	// Shards lists the shards that it is firing.
	Shards []int `json:"shards"`
	// Problems says what is wrong at present, and what to do.
	Problems []string `json:"problems"`
}

// Lateness sums up how long after their due time live triggers were stored.
type Lateness struct {
	// At is the start of the period.
	At       time.Time `json:"at,omitzero"`
	Triggers int64     `json:"triggers"`
	P50      float64   `json:"p50_ms"`
	P99      float64   `json:"p99_ms"`
	Max      float64   `json:"max_ms"`
}
