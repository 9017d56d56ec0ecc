package timing

import "github.com/belfry/belfry/windows"

// everySecond is the clock of a pattern whose one time of day is kept in each
// schedule's origin. clockOn narrows it to that time.
func (p *Pattern) everySecond() { p.seconds, p.minutes, p.hours = 1<<60-1, 1<<60-1, 1<<24-1 }

// TakeTime takes the time of day out of a cron that has only one, and returns
// it as the origin to use with the pattern. Most crons are of that sort, and
// those that differ only in their time can then share a rule. Any other pattern
// stays as it is, with the origin that was given.
func (p *Pattern) TakeTime(origin int64) int64 {
	if p.kind != kindCron || p.clockRank(day) != 1 {
		return origin
	}
	origin, p.timeTaken = p.clockNth(0), true
	p.everySecond()
	return origin
}

// written returns the pattern as it was before TakeTime.
func (t Timing) written() *Pattern {
	p := t.rule.Pattern
	if p.timeTaken {
		p.seconds, p.minutes, p.hours = 1<<(t.origin%60), 1<<(t.origin/60%60), 1<<(t.origin/3600)
	}
	return &p
}

// clockOn returns the wall times of a day that the pattern has.
func (t Timing) clockOn(d int64, walls windows.Range) run {
	if second := t.origin; t.rule.timeTaken || t.rule.kind == kindMonths {
		if t.rule.kind == kindMonths {
			second -= t.rule.Zone.pieceAt(t.origin).midnight
		}
		walls.From, walls.To = max(walls.From, second), min(walls.To, second+1)
	}
	return run{Range: walls, source: d * day}
}
