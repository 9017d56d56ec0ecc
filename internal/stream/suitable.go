package stream

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/internal/catalog"
)

// ErrUnsuitable marks a stream whose settings would break the promise.
var ErrUnsuitable = errors.New("unsuitable settings")

// suitable checks what the promise rests on. The event stream's limits of age
// and size, and the number of replicas, are the operator's.
func suitable(want, got jetstream.StreamConfig) error {
	format, _ := strconv.Atoi(got.Metadata[formatKey])
	if err := catalog.CheckFormat("the stream "+got.Name, format); err != nil {
		return err
	}
	var needs []string
	need := func(ok bool, what string) {
		if !ok {
			needs = append(needs, what)
		}
	}
	need(got.Storage == jetstream.FileStorage, "file storage")
	need(got.Retention == jetstream.LimitsPolicy, "limits retention")
	need(got.PersistMode != jetstream.AsyncPersistMode, "the default persist mode")
	need(!got.Sealed && !got.NoAck && got.Mirror == nil && got.SubjectTransform == nil, "no seal, no_ack, mirror or subject transform")
	need(got.MaxMsgSize <= 0 || got.MaxMsgSize >= largestMessage, "a max_msg_size of 1MB or more")
	need(got.AllowDirect, "allow_direct")
	need(got.AllowAtomicPublish || !want.AllowAtomicPublish, "allow_atomic")
	need(got.AllowBatchPublish || !want.AllowBatchPublish, "allow_batched")
	need(got.AllowMsgTTL || !want.AllowMsgTTL, "allow_msg_ttl")
	need(got.AllowRollup || !want.AllowRollup, "allow_rollup_hdrs")
	need(!got.DenyPurge || want.AllowAtomicPublish, "purging allowed")
	if want.MaxMsgsPerSubject > 0 {
		need(got.MaxMsgsPerSubject <= 0 || got.MaxMsgsPerSubject >= want.MaxMsgsPerSubject, "a history (max_msgs_per_subject) of 64")
	} else {
		need(got.MaxMsgsPerSubject <= 0, "no max_msgs_per_subject")
	}
	if want.MaxAge == 0 {
		need(got.MaxAge == 0, "no max_age (TTL)")
		need(got.Discard == jetstream.DiscardNew || got.MaxBytes <= 0 && got.MaxMsgs <= 0, "discard new")
	}
	need(slices.Equal(slices.Sorted(slices.Values(got.Subjects)), slices.Sorted(slices.Values(want.Subjects))), "exactly the subjects "+strings.Join(want.Subjects, " "))
	if needs == nil {
		return nil
	}
	return fmt.Errorf("the stream %s has %w: it needs %s; change it with `nats stream edit %[1]s`, or delete it and Belfry creates it again",
		got.Name, ErrUnsuitable, strings.Join(needs, "; "))
}
