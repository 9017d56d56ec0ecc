package bench

import (
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
)

// A point is the p99 lateness, in seconds, of one side at one size of burst.
type point struct {
	side string
	size int
	late float64
}

func (s *session) savePlot() error {
	if s.Plot == "" || len(s.points) == 0 {
		return nil
	}
	p := plot.New()
	p.X.Label.Text, p.Y.Label.Text = "Schedules due in the same second", "p99 lateness (ms)"
	p.X.Scale, p.Y.Scale = plot.LogScale{}, plot.LogScale{}
	p.X.Tick.Marker, p.Y.Tick.Marker = plot.LogTicks{Prec: -1}, plot.LogTicks{Prec: -1}
	p.Legend.Top, p.Legend.Left, p.Legend.XOffs, p.Legend.YOffs = true, true, vg.Points(16), vg.Points(-16)
	p.Add(plotter.NewGrid())
	titles := map[string]string{sideBelfry: "Belfry", sidePeer: "NATS message schedules", sideFloor: "Bare publishing"}
	for style, side := range s.Sides {
		var xys plotter.XYs
		for _, pt := range s.points {
			if pt.side == side {
				xys = append(xys, plotter.XY{X: float64(pt.size), Y: pt.late * 1000})
			}
		}
		line, marks, err := plotter.NewLinePoints(xys)
		if err != nil {
			return err
		}
		line.Color, line.Width = plotutil.Color(style), vg.Points(1.5)
		marks.Color, marks.Shape = line.Color, plotutil.Shape(style)
		p.Add(line, marks)
		p.Legend.Add(titles[side], line, marks)
	}
	// Room at the edges, which also gives a lone point an axis.
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = p.X.Min/1.2, p.X.Max*1.5, p.Y.Min/1.5, p.Y.Max*1.5
	return p.Save(7*vg.Inch, 4*vg.Inch, s.Plot)
}
