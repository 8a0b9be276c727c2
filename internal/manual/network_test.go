package manual

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/interp"

	"github.com/assay/assay/internal/store/storetest"
)

// A network keeps a page to servers that the test started. Each port that the
// page writes is replaced by a front on a free one, which passes requests on to
// whatever the page has started for that port.
type network struct {
	fronts   map[string]string // addresses, by written port
	servers  sync.Map          // handlers, by the address of their front
	database string
}

var (
	localAddress = regexp.MustCompile(`(?:127\.0\.0\.1|0\.0\.0\.0|localhost|\[::1\]):(\d+)`)
	databaseURL  = regexp.MustCompile(`postgres(ql)?://\S+`)
	isServer     = regexp.MustCompile(`^(assay (mock|serve|search serve)|\S+/visual-steps)( |$)`)
)

// connect serves the reader's own models, and returns an environment that leads to them and nowhere else.
func (r *reader) connect() []string {
	r.fronts = map[string]string{}
	r.servers.Store(r.front("8000"), &r.model)
	r.servers.Store(r.front("8001"), &r.model)
	outside := "http://" + r.front("proxy")
	return []string{"OPENAI_BASE_URL=http://" + r.front("8000") + "/v1", "http_proxy=" + outside, "https_proxy=" + outside, "no_proxy=127.0.0.1"}
}

func (r *reader) front(port string) string {
	if r.fronts[port] == "" {
		front := httptest.NewUnstartedServer(nil)
		address := front.Listener.Addr().String()
		front.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if server, ok := r.servers.Load(address); ok {
				server.(http.Handler).ServeHTTP(w, request)
				return
			}
			r.t.Errorf("the page has started no server for %s %s (port: %s)", request.Method, request.URL, port)
			http.NotFound(w, request)
		})
		front.Start()
		r.t.Cleanup(front.Close)
		r.fronts[port] = address
	}
	return r.fronts[port]
}

// redirect replaces the addresses in a command or a recipe.
func (r *reader) redirect(text string) string {
	text = localAddress.ReplaceAllStringFunc(text, func(address string) string {
		return r.front(localAddress.FindStringSubmatch(address)[1])
	})
	return databaseURL.ReplaceAllStringFunc(text, func(string) string {
		if r.database == "" {
			r.database = storetest.Postgres(r.t).URL
		}
		return "'" + r.database + "'"
	})
}

// start runs a server on a free port until the page ends, behind the front for the
// port that it would have taken. It returns once the server has printed its URL.
func (r *reader) start(shell interp.HandlerContext, args []string) error {
	var front string
	if i := slices.Index(args, "--listen"); i >= 0 {
		front, args = args[i+1], slices.Delete(args, i, i+2)
	} else {
		help, _ := exec.Command(args[0], append(args[1:], "--help")...).CombinedOutput()
		_, flag, _ := strings.Cut(string(help), "-listen")
		front = r.redirect(localAddress.FindString(flag))
	}
	output, input, err := os.Pipe()
	r.must(err)
	server := exec.CommandContext(r.t.Context(), args[0], append(args[1:], "--listen", "127.0.0.1:0")...)
	server.Dir, server.Stdout, server.Stderr = shell.Dir, input, input
	for name, v := range shell.Env.Each {
		if v.Exported {
			server.Env = append(server.Env, name+"="+v.String())
		}
	}
	r.must(server.Start())
	input.Close()
	r.t.Cleanup(func() {
		_ = server.Wait() // It has been killed.
		output.Close()
	})
	for lines := bufio.NewScanner(output); lines.Scan(); {
		fmt.Fprintln(shell.Stdout, lines.Text())
		if _, rest, ready := strings.Cut(lines.Text(), "http://"); ready {
			r.servers.Store(front, httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: localAddress.FindString(rest)}))
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return nil
		}
	}
	return fmt.Errorf("%s ended before it was ready", args[0])
}
