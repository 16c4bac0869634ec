// Enhancements for all pages. Every page also works without JavaScript.
(() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const on = (type, listener) => document.addEventListener(type, listener);
  const isPoll = (event) => event.detail.elt.id === "poller";

  // Live updates: poll only while the page is visible, and show when the connection is lost.
  on("htmx:configRequest", (event) => {
    if (!isPoll(event)) return;
    if (document.hidden) event.preventDefault();
    event.detail.headers["Forge-Digest"] = document.getElementById("live").dataset.digest;
  });
  on("htmx:afterRequest", (event) => {
    const { status } = event.detail.xhr;
    document.getElementById("offline").hidden = status > 0 && status < 500;
  });

  // When an update moves or changes the decision cards, their buttons ignore taps for a moment, so that a tap meant for
  // one card does not land on another.
  const decisions = () => all(".decision").map((card) => `${card.id} ${card.dataset.state}`).join();
  let shown = decisions();
  on("htmx:afterSwap", () => {
    if (shown !== (shown = decisions())) {
      for (const form of all(".decision form")) form.animate({ pointerEvents: ["none", "none"] }, 700);
    }
    noticeNewContent();
    showBadge();
  });

  // Warn the owner when an update replaces the change to approve, or brings new comments on it.
  const contents = new Map();
  function noticeNewContent() {
    for (const { form, value: content } of all("input[name=content]")) {
      const value = `${content} ${form.elements.card.value}`;
      if ((contents.get(form.id) ?? value) !== value) document.getElementById("moved").hidden = false;
      contents.set(form.id, value);
    }
  }
  noticeNewContent();

  // Forms: block a second submit and one with no connection, and mark a form that is busy or edited.
  on("submit", (event) => {
    const form = event.target;
    if (form.method !== "post") return;
    if (form.ariaBusy) return event.preventDefault();
    const guidance = document.getElementById(form.dataset.unlessTyped); // an answer is a retry with guidance
    if (guidance?.elements.text.value.trim()) return event.preventDefault(), guidance.requestSubmit();
    const hasUnsent = "decides" in form.dataset && all("#tell textarea, .line-comment textarea, #by-place textarea").some((field) => field.value.trim());
    if (hasUnsent && !confirm("You have written something that is not sent. Go on without it?")) return event.preventDefault();
    // With no network, Forge may still be on this machine. The service worker finds out.
    const isCutOff = !navigator.onLine && !navigator.serviceWorker?.controller;
    document.getElementById("unanswered").hidden = !isCutOff;
    if (isCutOff) return event.preventDefault();
    form.ariaBusy = "true";
    event.submitter?.classList.add("pressed");
  });
  function freeForms() {
    for (const form of all("form[aria-busy]")) form.ariaBusy = null;
  }
  addEventListener("pageshow", freeForms);
  navigator.serviceWorker?.addEventListener("message", () => {
    document.getElementById("unanswered").hidden = !document.querySelector("form[aria-busy]");
    freeForms();
  });
  on("change", (event) => event.target.matches("[data-submits]") && event.target.form.requestSubmit());
  // The server would drop a larger request before Forge could say why. The limits are those of state/attachments.py.
  on("change", ({ target }) => {
    if (target.type !== "file") return;
    const sizes = [...target.files].map((file) => file.size);
    const isTooMuch = sizes.length > 20 || Math.max(...sizes) > 10e6 || sizes.reduce((a, b) => a + b, 0) > 30e6;
    target.setCustomValidity(isTooMuch ? "A ticket takes 20 files of 10 MB each, and 30 MB in all." : "");
    target.reportValidity();
  });
  on("input", (event) => event.target.form?.classList.add("changed"));
  on("click", (event) => event.target.closest(".toast")?.setAttribute("hidden", ""));

  // A form that came back shows its first error, whatever group that is folded into.
  const problem = document.querySelector("main [role=alert]:is(.problem, .bad)");
  if (problem) {
    for (let group = problem.closest("details"); group; group = group.parentElement.closest("details")) group.open = true;
    problem.closest(".field")?.querySelector("input, textarea, select")?.focus({ preventScroll: true });
    problem.scrollIntoView({ block: "center" });
  }

  // The installed app: its service worker, and the count on its icon.
  navigator.serviceWorker?.register(document.currentScript.dataset.worker, { scope: "/" });
  function showBadge() {
    navigator.setAppBadge?.(Number(document.getElementById("tabs").dataset.count)).catch(() => {});
  }
  showBadge();

  // Keep elapsed times current. The wording must match the `duration` and `ago` template filters.
  function duration(seconds) {
    const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
    if (!minutes) return `${Math.floor(seconds)}s`;
    return !hours ? `${minutes}m` : hours < 24 ? `${hours}h ${minutes % 60}m` : `${Math.floor(hours / 24)}d ${hours % 24}h`;
  }
  setInterval(() => {
    for (const clock of document.hidden ? [] : all("[data-clock]")) {
      const seconds = Math.max(0, (Date.now() - Date.parse(clock.dateTime)) / 1000);
      const age = seconds >= 3600 && seconds < 3 * 86400 ? `${Math.floor(seconds / 3600)}h` : duration(seconds).split(" ")[0];
      const ago = seconds < 60 ? "just now" : `${age} ago`;
      const text = clock.className === "ago" ? ago : duration(seconds);
      if (clock.textContent !== text) clock.textContent = text;
    }
  }, 1000);
})();
