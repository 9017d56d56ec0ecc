package web

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/belfry/belfry/internal/rig"
)

// browser is a tab of headless Chromium.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) browser {
	ctx, cancel := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(rig.Program(t, "chromium")),
		chromedp.WSURLReadTimeout(rig.Patience),
		chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	ctx, cancel = context.WithTimeout(ctx, 5*rig.Patience)
	t.Cleanup(cancel)
	return browser{t, ctx}
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	rig.Must(b.t, chromedp.Do(b.ctx, steps...))
}

// follow does something that loads another page.
func (b browser) follow(step chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	_, err := chromedp.RunResponse(b.ctx, step)
	rig.Must(b.t, err)
}

func (b browser) eval(script string) string {
	b.t.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+script+")"))
	rig.Must(b.t, err)
	return text
}

// until waits for a condition on the text that is visible.
func (b browser) until(condition string) {
	b.t.Helper()
	if _, err := chromedp.Run(b.ctx, chromedp.Poll[bool]("(text => "+condition+")(document.body.innerText)", chromedp.WithPollingTimeout(rig.Patience))); err != nil {
		b.t.Fatalf("%s: %v\n%s", condition, err, b.eval("document.body.innerText"))
	}
}

func (b browser) look(scheme string, width int64) {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(width, 800))
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	rig.Must(b.t, err)
}

// testBrowser ends by killing Belfry.
func (s story) testBrowser(t *testing.T) {
	b := newBrowser(t)
	console := chromedp.Console(b.ctx)

	for _, path := range []string{"/", "/schedules", "/schedules/dropped", "/schedules/payroll", "/schedules/failing"} {
		b.do(chromedp.Navigate(s.HTTPURL + path))
		var backgrounds []string
		for scheme, width := range map[string]int64{"light": 1200, "dark": 340} {
			b.look(scheme, width)
			if over := b.eval("document.documentElement.scrollWidth - document.documentElement.clientWidth"); over != "0" {
				t.Errorf("%s is %s px too wide for %d px", path, over, width)
			}
			backgrounds = append(backgrounds, b.eval("getComputedStyle(document.body).backgroundColor"))
		}
		if len(slices.Compact(backgrounds)) != 2 {
			t.Errorf("%s is %s in light and dark alike", path, backgrounds[0])
		}
	}
	for _, selector := range []string{".prose", "dd pre", ".timeline pre"} {
		if got := b.eval("document.querySelector('" + selector + "').textContent"); got != markup {
			t.Errorf("%s shows %q, want %q", selector, got, markup)
		}
	}

	b.look("light", 1200)
	b.follow(chromedp.Click(chromedp.CSS(`header a[href="/schedules"]`)))
	b.follow(chromedp.SendKeys(chromedp.CSS("input"), "Caught\r"))
	b.follow(chromedp.Click(chromedp.CSS("td a")))
	b.follow(chromedp.Click(chromedp.CSS("#timeline a.why")))
	if answer := b.eval("document.querySelector('.answer').innerText"); !strings.HasPrefix(answer, "fired") {
		t.Errorf("why? answers %q", answer)
	}

	// A refresh brings new times, and keeps what is being typed.
	b.do(chromedp.SendKeys(chromedp.CSS("input"), "half typed"))
	b.eval("window.before = document.querySelector('#card time').dateTime")
	b.until("document.querySelector('#card time').dateTime != before")
	if typed := b.eval("document.querySelector('input').value"); !strings.Contains(typed, "half typed") {
		t.Errorf("a refresh left %q in the field", typed)
	}

	// Breaches of the content security policy and script errors both reach the console.
	b.eval("console.log('end')")
	for message, err := range console {
		rig.Must(t, err)
		if message.Text == "end" {
			break
		}
		t.Errorf("the console has: %s", message.Text)
	}

	b.until("text.includes('Last fired') && !text.includes('unreachable')")
	s.Kill()
	b.until("text.includes('Belfry is unreachable') && !text.includes('Last fired') && !text.includes('from now')")
}
