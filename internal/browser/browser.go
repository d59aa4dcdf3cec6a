// Package browser drives a headless Chromium through the console, for tests and benchmarks. Its methods panic on failure,
// as those of package rod do; rod.Try turns that into an error.
package browser

import (
	"os"
	"sync"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"
)

const patience = 2 * time.Minute

// Start runs a Chromium that can reach only this host.
func Start(binary string) (_ *rod.Browser, stop func()) {
	process := launcher.New().Bin(binary).Leakless(false).NoSandbox(os.Geteuid() == 0).
		Set("disable-gpu").Set("disable-quic").Set("disable-background-networking").Set("disable-component-update").Set("disable-sync").
		Set("host-resolver-rules", "MAP * ~NOTFOUND , EXCLUDE 127.0.0.1")
	browser := rod.New().ControlURL(process.MustLaunch()).MustConnect()
	return browser, func() {
		process.Kill()
		process.Cleanup()
	}
}

// Tab is the console in a laptop's window, with cookies of its own.
type Tab struct {
	*rod.Page
	mu     sync.Mutex
	faults []string
}

// Open shows the login page.
func Open(browser *rod.Browser, address string) *Tab {
	tab := &Tab{Page: browser.MustIncognito().MustPage().MustSetViewport(1366, 768, 1, false)}
	note := func(fault string) {
		tab.mu.Lock()
		defer tab.mu.Unlock()
		tab.faults = append(tab.faults, fault)
	}
	go tab.EachEvent(func(thrown *proto.RuntimeExceptionThrown) {
		note(thrown.ExceptionDetails.Exception.Description)
	}, func(logged *proto.LogEntryAdded) {
		if logged.Entry.Source == proto.LogLogEntrySourceSecurity {
			note(logged.Entry.Text)
		}
	})()
	tab.MustNavigate(address)
	return tab
}

// Faults lists the exceptions that nothing caught, and the breaches of the content security policy.
func (t *Tab) Faults() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.faults
}

// Await waits for an element whose text contains the given one.
func (t *Tab) Await(selector, text string) *rod.Element {
	return t.Timeout(patience).MustElementByJS(
		`(selector, text) => [...document.querySelectorAll(selector)].find(node => node.textContent.includes(text)) ?? null`, selector, text)
}

// Press waits for an element and clicks it, in one step, since pages redraw themselves.
func (t *Tab) Press(selector, text string) {
	t.Until(`(selector, text) => {
		const found = [...document.querySelectorAll(selector)].find(node => node.textContent.includes(text) && !node.disabled);
		found?.click();
		return Boolean(found);
	}`, selector, text)
}

// Until waits for a function of JavaScript to return true.
func (t *Tab) Until(function string, arguments ...any) {
	t.Timeout(patience).MustWait(function, arguments...)
}

// LogIn fills in the login page and sends it.
func (t *Tab) LogIn(user, password string) {
	t.Await("[name=user]", "").MustSelectAllText().MustInput(user)
	t.Await("[name=password]", "").MustSelectAllText().MustInput(password)
	t.Press("button", "Log in")
}

// Visit goes to another page, and returns how long it took until that had its data and was painted.
func (t *Tab) Visit(path string) time.Duration {
	t.Await("main[aria-busy=false]", "")
	milliseconds := t.Timeout(patience).MustEval(`path => new Promise(resolve => {
		const started = performance.now(), before = document.querySelector('main');
		const watcher = new MutationObserver(() => {
			const main = document.querySelector('main');
			if (main === before || main.ariaBusy !== 'false') return;
			watcher.disconnect();
			requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - started)));
		});
		watcher.observe(document.body, { subtree: true, childList: true, attributeFilter: ['aria-busy'] });
		location.hash = path;
	})`, path).Num()
	return time.Duration(milliseconds * float64(time.Millisecond))
}

// Start puts SQL in the editor and runs it.
func (t *Tab) Start(sql string) {
	t.Await("#run:enabled", "")
	t.MustEval(`sql => document.querySelector('.CodeMirror').CodeMirror.setValue(sql)`, sql)
	t.Press("#run", "")
}

// Run is Start that waits for the end.
func (t *Tab) Run(sql string) {
	t.Start(sql)
	t.Await("#run:enabled", "")
}
