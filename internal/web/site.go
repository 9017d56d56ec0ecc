package web

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"html/template"
	"net/http"
	"time"

	"github.com/belfry/belfry/client"
	"github.com/belfry/belfry/schemas"
)

// patience is how long a page waits for Belfry before it says "unreachable".
const patience = 5 * time.Second

var (
	//go:embed assets
	assets embed.FS
	//go:embed templates
	sources embed.FS

	templates = template.Must(template.New("").Funcs(formats).ParseFS(sources, "templates/*.html"))
)

// site is the status page.
type site struct{ Config }

// page is what a template is given.
type page[T any] struct {
	Namespace schemas.Namespace
	Path      string
	Now       time.Time
	Body      T
	// Trouble, if set, is shown in place of whatever could not be read.
	Trouble *trouble
}

// trouble is an error put for a reader.
type trouble struct {
	Status        int
	Title, Detail string
}

func (s site) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/{$}", show(s, "overview.html", s.overview))
	mux.Handle("/schedules", show(s, "list.html", s.list))
	mux.Handle("/schedules/{name}", show(s, "card.html", s.card))
	mux.HandleFunc("/assets/{file}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, assets, "assets/"+r.PathValue("file"))
	})
	return mux
}

// show renders what read returns. read may return part of a body with its error.
func show[T any](s site, name string, read func(context.Context, *http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), patience)
		defer cancel()
		body, err := read(ctx, r)
		p := page[T]{Namespace: s.Client.Namespace(), Path: r.URL.Path, Now: time.Now(), Body: body, Trouble: s.diagnose(err)}
		var html bytes.Buffer
		if err := templates.ExecuteTemplate(&html, name, p); err != nil {
			s.Log.Error("cannot render the status page", "template", name, "error", err)
			http.Error(w, "The page could not be rendered. Belfry's log has the cause.", http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		if p.Trouble != nil {
			w.WriteHeader(p.Trouble.Status)
		}
		_, _ = html.WriteTo(w)
	}
}

func (s site) diagnose(err error) *trouble {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, schemas.CodeNotFound):
		return &trouble{http.StatusNotFound, "No such schedule", err.Error()}
	case errors.Is(err, schemas.CodeInvalid), errors.Is(err, schemas.CodeTooLarge):
		return &trouble{http.StatusBadRequest, "That could not be read", err.Error()}
	}
	detail := err.Error()
	if cause := s.Ready(); cause != nil {
		detail = "This replica is not ready: " + cause.Error()
	} else if errors.Is(err, client.ErrNoServer) || errors.Is(err, context.DeadlineExceeded) {
		detail = "No replica answered through NATS."
	}
	return &trouble{http.StatusServiceUnavailable, "Belfry is unreachable", detail}
}
