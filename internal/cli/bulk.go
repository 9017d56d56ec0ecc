package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"golang.org/x/term"

	"github.com/belfry/belfry/schemas"
)

// inFlight is how many requests a command has open at once.
const inFlight = 128

var errNotTried = errors.New("not tried")

// each makes n requests, several at a time, and returns the outcome of each. A
// refusal concerns one name, and the rest go on. Anything else stops them all,
// and is returned too.
func (c *call) each(doing string, n int, request func(ctx context.Context, i int) error) ([]error, error) {
	outcomes := make([]error, n)
	for i := range outcomes {
		outcomes[i] = errNotTried
	}
	bar := c.progress(doing, n)
	defer bar.end()
	group, stopped := errgroup.WithContext(c.ctx)
	var taken atomic.Int64
	for range min(n, inFlight) {
		group.Go(func() error {
			for i := int(taken.Add(1)) - 1; i < n; i = int(taken.Add(1)) - 1 {
				if stopped.Err() != nil {
					return context.Cause(stopped)
				}
				// A request that has been sent is seen through, so that the count is true.
				err := request(context.WithoutCancel(c.ctx), i)
				outcomes[i] = err
				bar.step()
				if _, refused := errors.AsType[*schemas.Error](err); !refused && err != nil || errors.Is(err, schemas.CodeUnavailable) {
					return err
				}
			}
			return nil
		})
	}
	return outcomes, group.Wait()
}

// failures reports each request that failed, and returns an error if any did
// or if the work was stopped.
func (c *call) failures(outcomes []error, stopped error, name func(i int) string) error {
	failed := 0
	for i, err := range outcomes {
		if err == nil {
			continue
		}
		if failed++; stopped == nil {
			c.tell("%s: %v", name(i), err)
		}
	}
	switch {
	case stopped != nil:
		return fmt.Errorf("stopped with %d of %d done: %w", len(outcomes)-failed, len(outcomes), stopped)
	case failed > 0:
		return fmt.Errorf("%d of %d failed", failed, len(outcomes))
	}
	return nil
}

// progress shows how far long work has come. Off a terminal it shows nothing.
type progress struct{ bar *progressbar.ProgressBar }

// unknownTotal is the total of work whose size is not known ahead.
const unknownTotal = -1

func (c *call) progress(doing string, total int) progress {
	if !isTerminal(c.cmd.ErrOrStderr()) || total >= 0 && total <= inFlight {
		return progress{}
	}
	return progress{progressbar.NewOptions(total,
		progressbar.OptionSetWriter(c.cmd.ErrOrStderr()), progressbar.OptionSetDescription(doing),
		progressbar.OptionShowCount(), progressbar.OptionSetWidth(20), progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())}
}

func (p progress) step() {
	if p.bar != nil {
		_ = p.bar.Add(1)
	}
}

func (p progress) end() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}

func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

func addYesFlag(cmd *cobra.Command) {
	cmd.Flags().BoolP("yes", "y", false, "delete without asking")
}

// confirmDeletion asks before these names go, unless --yes has answered.
func (c *call) confirmDeletion(noun string, names []string) error {
	if yes, _ := c.cmd.Flags().GetBool("yes"); yes || len(names) == 0 {
		return nil
	}
	what := fmt.Sprintf("%s (%s)", counted(len(names), noun), sample(names))
	if !isTerminal(c.cmd.InOrStdin()) {
		return fmt.Errorf("nothing was changed: add --yes to delete %s", what)
	}
	c.cmd.PrintErrf("Delete %s? [y/N] ", what)
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(c.cmd.InOrStdin()).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-c.ctx.Done():
		c.cmd.PrintErrln()
	}
	return errors.New("nothing was changed")
}
