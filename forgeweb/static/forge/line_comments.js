// Comments on a diff: a tap on a line opens a field under it, and one button sends them all.
// They are kept in the tab until Forge accepts them. One whose line is gone stays in the form, under its old place.
(() => {
  const key = `comments:${location.pathname}`;
  const form = () => document.getElementById("line-comments");
  const editors = () => [...document.querySelectorAll(".line-comment")];
  const field = (editor, name) => editor.querySelector(`[name=${name}]`);
  const placeOf = (row) => `${row.parentElement.dataset.path}:${row.dataset.line}`;
  const quoteOf = (row) => `${row.matches(".removed") ? "-" : row.matches(".added") ? "+" : " "}${row.querySelector("code").textContent}`;
  if (sessionStorage.commentsSent === key && document.querySelector(".toast.success")) sessionStorage.removeItem(key);
  sessionStorage.removeItem("commentsSent");

  function editorFor({ place, quote, text }) {
    const editor = Object.assign(document.createElement("label"), { className: "line-comment" });
    editor.append(Object.assign(document.createElement("small"), { textContent: place }));
    for (const [name, value] of Object.entries({ place, quote, text })) {
      const input = document.createElement(name === "text" ? "textarea" : "input");
      Object.assign(input, name === "text" ? { rows: 2, placeholder: "Your comment" } : { type: "hidden" }, { name, value });
      input.setAttribute("form", "line-comments");
      editor.append(input);
    }
    return editor;
  }

  const valuesOf = (editor) => Object.fromEntries(["place", "quote", "text"].map((name) => [name, field(editor, name).value]));
  const written = () => editors().map(valuesOf).filter(({ text }) => text.trim());

  function showCount() {
    const { length } = written();
    const button = document.getElementById("send-comments");
    Object.assign(button, { hidden: !length, textContent: `Send ${length} comment${length === 1 ? "" : "s"}` });
  }

  function restore() {
    if (!form()) return;
    const rows = [...document.querySelectorAll("[data-path] > [data-line]")];
    for (const comment of JSON.parse(sessionStorage[key] ?? "[]")) {
      const isSame = (other) => other.place === comment.place && other.quote === comment.quote;
      if (editors().map(valuesOf).some(isSame)) continue;
      const row = rows.findLast((each) => isSame({ place: placeOf(each), quote: quoteOf(each) }));
      row ? row.after(editorFor(comment)) : document.getElementById("moved-comments").append(editorFor(comment));
    }
    showCount();
  }

  document.addEventListener("click", ({ target }) => {
    const row = target.closest("[data-path] > [data-line]");
    if (!row || !form() || !getSelection().isCollapsed) return;
    const open = row.nextElementSibling?.closest(".line-comment");
    if (open && !field(open, "text").value.trim()) return open.remove();
    if (!open) row.after(editorFor({ place: placeOf(row), quote: quoteOf(row), text: "" }));
    field(row.nextElementSibling, "text").focus();
    row.nextElementSibling.scrollIntoView({ block: "nearest" });
  });
  document.addEventListener("input", ({ target }) => {
    if (!target.closest(".line-comment")) return;
    sessionStorage[key] = JSON.stringify(written());
    showCount();
  });
  document.addEventListener("submit", ({ target }) => target === form() && (sessionStorage.commentsSent = key));
  document.addEventListener("htmx:afterSwap", restore);
  restore();
})();
