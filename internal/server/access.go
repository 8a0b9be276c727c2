package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Access says who may use a server.
type Access struct {
	// Token, if not empty, must come with each request.
	Token string
	// Hosts are the names that it answers to, beside localhost and any IP address.
	Hosts []string
	// AnyHost is for a server with a token, whose names only the network knows.
	AnyHost bool
}

// Guard puts another handler behind the same rules as a [Server].
func (a *Access) Guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := a.check(r); err != nil {
			respond(w, nil, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// check refuses a request that a stranger or a web page may have made.
func (a *Access) check(r *http.Request) error {
	// A page can have its own name resolve to this machine, but cannot change that name.
	if !a.AnyHost && !a.knows(r.Host) {
		return refusef(http.StatusForbidden, "this server is not known as %.80q; if it should be, start it with --allow-host", r.Host)
	}
	if isCrossSite(r) {
		return refusef(http.StatusForbidden, "requests from another site's pages are refused")
	}
	open := r.URL.Path == "/healthz" || r.URL.Path == "/readyz" || r.URL.Path == "/openapi.json"
	if a.Token != "" && !open && !a.accepts(r) {
		return refusef(http.StatusUnauthorized, "the token is absent or wrong; send the server's ASSAY_TOKEN as `Authorization: Bearer …`")
	}
	return nil
}

func (a *Access) knows(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	host = strings.TrimSuffix(strings.Trim(host, "[]"), ".")
	_, err := netip.ParseAddr(host)
	return err == nil || strings.EqualFold(host, "localhost") ||
		slices.ContainsFunc(a.Hosts, func(name string) bool { return strings.EqualFold(name, host) })
}

func isCrossSite(r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" {
		u, err := url.Parse(origin)
		return err != nil || !strings.EqualFold(u.Host, r.Host)
	}
	// Following a link is harmless; the other site sees nothing of the page.
	site := r.Header.Get("Sec-Fetch-Site")
	return site != "" && site != "same-origin" && site != "none" && (r.Method != http.MethodGet || r.Header.Get("Sec-Fetch-Dest") != "document")
}

// accepts takes the token as a bearer's, or as the password in a URL.
func (a *Access) accepts(r *http.Request) bool {
	_, given, basic := r.BasicAuth()
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); !basic && strings.EqualFold(scheme, "Bearer") {
		given = strings.TrimSpace(token)
	}
	// Hashing first hides the token's length too.
	got, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(a.Token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}
