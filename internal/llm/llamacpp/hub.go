package llamacpp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
)

// A version is what the Hub says of a file's current contents.
type version struct {
	size   int64
	etag   string // may be empty
	sha256 string // may be empty
}

// stat asks the Hub about the file. For a large one the answer is in the
// headers of its redirect to storage, whose own ETag is no SHA-256.
func (n *hubName) stat(ctx context.Context) (version, error) {
	resp, err := n.request(ctx, http.MethodHead, 0)
	if err != nil {
		return version{}, err
	}
	resp.Body.Close()
	v := version{size: resp.ContentLength, etag: resp.Header.Get("ETag")}
	if etag := strings.Trim(resp.Header.Get("X-Linked-Etag"), `"`); len(etag) == 2*sha256.Size {
		v.etag, v.sha256 = etag, etag
	}
	if size, err := strconv.ParseInt(resp.Header.Get("X-Linked-Size"), 10, 64); err == nil {
		v.size = size
	}
	if v.size <= 0 {
		return v, errors.New("the Hub gave no size for the file; check HF_ENDPOINT")
	}
	return v, nil
}

// request asks for the file from an offset on. Its errors hold no URL, since
// storage URLs are signed, and nothing that a server wrote.
func (n *hubName) request(ctx context.Context, method string, offset int64) (*http.Response, error) {
	hub, err := url.Parse(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"))
	if err != nil || hub.Host == "" {
		return nil, errors.New("HF_ENDPOINT must be a URL, such as https://huggingface.co")
	}
	hub.Path = strings.Join([]string{strings.TrimRight(hub.Path, "/"), n.repo, "resolve", n.revision, n.path}, "/")
	req, err := http.NewRequestWithContext(ctx, method, hub.String(), nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept-Encoding", "identity")
	if offset > 0 {
		req.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	if token := strings.TrimSpace(os.Getenv("HF_TOKEN")); token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	resp, err := (&http.Client{CheckRedirect: checkRedirect}).Do(req)
	if err != nil {
		return nil, fmt.Errorf("%w; check the network and HF_ENDPOINT", errors.Unwrap(err))
	}
	if resp.StatusCode >= http.StatusBadRequest {
		resp.Body.Close()
		return nil, fmt.Errorf("%s answered %d; %s", hub.Host, resp.StatusCode, n.advice(resp.StatusCode))
	}
	return resp, nil
}

func checkRedirect(req *http.Request, via []*http.Request) error {
	// net/http would pass the token on to subdomains and other ports.
	if hub := via[0].URL; req.URL.Scheme != hub.Scheme || req.URL.Host != hub.Host {
		req.Header.Del("Authorization")
	}
	switch {
	case req.Method == http.MethodHead && req.Response.Header.Get("X-Linked-Size") != "":
		return http.ErrUseLastResponse // see stat
	case len(via) >= 10:
		return errors.New("too many redirects")
	}
	return nil
}

func (n *hubName) advice(status int) string {
	switch status {
	case http.StatusUnauthorized:
		return "check the spelling of " + n.repo + ", and if it is private or gated, set HF_TOKEN to a token that can read it"
	case http.StatusForbidden:
		return "accept the terms on the page of " + n.repo + " and check that HF_TOKEN can read it, or download the file and give its path"
	case http.StatusNotFound:
		return "check the revision and the file's name against the Files tab of " + n.repo
	}
	return "try again later"
}
