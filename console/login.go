package console

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"skep/dfs/webhdfs"
	"skep/sql/sqlerr"
)

const (
	loginLifetime    = 12 * time.Hour
	loginIdleLimit   = 2 * time.Hour
	maxLoginsPerUser = 32
	tokenHeader      = "X-Skep-Token"
)

var errLoggedOut = sqlerr.New(sqlerr.InvalidAuthorization, "you are not logged in, or your login has expired")

// login is one browser's. The console's lock guards used and editors.
type login struct {
	// A request needs the id, from the cookie, and the token, which the pages keep. A cookie alone would not do: browsers
	// send it to every port of the host.
	id, token string
	// name and stamp are those of auth.Users.Current.
	name, stamp   string
	created, used time.Time
	editors       map[string]*editor
	ctx           context.Context
	end           context.CancelFunc
}

func (l *login) isOver(now time.Time) bool {
	return l.ctx.Err() != nil || now.Sub(l.created) > loginLifetime || now.Sub(l.used) > loginIdleLimit
}

type user struct {
	Name  string `json:"name"`
	Admin bool   `json:"admin"`
	Token string `json:"token,omitempty"`
}

// cookieFor has a name of its own for each port, so that two servers on one host do not log each other out.
func cookieFor(r *http.Request, value string) *http.Cookie {
	host := sha256.Sum256([]byte(r.Host))
	return &http.Cookie{
		Name: fmt.Sprintf("skep-%x", host[:4]), Value: value, Path: Prefix, HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: r.TLS != nil,
	}
}

func (c *Console) logIn(w http.ResponseWriter, r *http.Request) error {
	given, err := readJSON[struct{ User, Password string }](r)
	if err != nil {
		return err
	}
	// The stamp is read first, so that a password that changes meanwhile ends this login.
	_, stamp, err := c.config.Users.Current(r.Context(), given.User)
	if err != nil {
		return err
	}
	who, err := c.config.CheckLogin(r, given.User, given.Password)
	if errors.Is(err, webhdfs.ErrLogin) || err == nil && stamp == "" {
		return sqlerr.New(sqlerr.InvalidPassword, "the user or the password is wrong")
	} else if err != nil {
		return err
	}
	l := &login{id: rand.Text(), token: rand.Text(), name: given.User, stamp: stamp, created: c.now(), used: c.now(), editors: map[string]*editor{}}
	l.ctx, l.end = context.WithCancel(c.ctx)
	c.admit(l)
	http.SetCookie(w, cookieFor(r, l.id))
	writeJSON(w, http.StatusOK, user{Name: who.Name, Admin: who.Superuser, Token: l.token})
	return nil
}

func (c *Console) admit(l *login) {
	c.mu.Lock()
	defer c.mu.Unlock()
	own := slices.DeleteFunc(slices.Collect(maps.Values(c.logins)), func(other *login) bool { return other.name != l.name })
	if len(own) >= maxLoginsPerUser {
		stalest := slices.MinFunc(own, func(a, b *login) int { return a.used.Compare(b.used) })
		stalest.end()
		delete(c.logins, stalest.id)
	}
	c.logins[l.id] = l
}

// enter finds a request's login. Unless it is nil, the caller owes c.running.Done.
func (c *Console) enter(r *http.Request) *login {
	cookie, err := r.Cookie(cookieFor(r, "").Name)
	if err != nil {
		return nil
	}
	token := r.Header.Get(tokenHeader)
	if token == "" {
		// A download is a form, which cannot send a header.
		token = r.PostFormValue("token")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	l := c.logins[cookie.Value]
	if l == nil || l.isOver(c.now()) || subtle.ConstantTimeCompare([]byte(token), []byte(l.token)) != 1 {
		return nil
	}
	l.used = c.now()
	c.running.Add(1)
	return l
}

func (c *Console) asUser(w http.ResponseWriter, r *http.Request, serve func(*call) error) error {
	l := c.enter(r)
	if l == nil {
		return errLoggedOut
	}
	defer c.running.Done()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(l.ctx, cancel)()
	who, stamp, err := c.config.Users.Current(ctx, l.name)
	if err != nil {
		return err
	}
	if stamp != l.stamp {
		l.end()
		return errLoggedOut
	}
	err = serve(&call{ctx: ctx, response: w, request: r, login: l, who: who})
	c.mu.Lock()
	defer c.mu.Unlock()
	l.used = c.now()
	return err
}

func describeUser(call *call) error {
	writeJSON(call.response, http.StatusOK, user{Name: call.who.Name, Admin: call.who.Admin})
	return nil
}

func (c *Console) logOut(call *call) error {
	call.login.end()
	cookie := cookieFor(call.request, "")
	cookie.MaxAge = -1
	http.SetCookie(call.response, cookie)
	writeJSON(call.response, http.StatusOK, struct{}{})
	return nil
}

func (c *Console) sweepUntilClosed() {
	for {
		select {
		case <-c.ctx.Done():
			return
		case <-time.After(sweepEvery):
			c.sweep()
		}
	}
}

// sweep ends what has expired, and so frees the snapshots of forgotten transactions.
func (c *Console) sweep() {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.now()
	for id, l := range c.logins {
		for _, e := range l.editors {
			if e.cancelRun != nil {
				l.used = now
			} else if e.isOver(now) {
				e.end()
			}
		}
		if l.isOver(now) {
			l.end()
			delete(c.logins, id)
		}
	}
}
