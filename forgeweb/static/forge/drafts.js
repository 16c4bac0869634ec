// Drafts: what is typed into the fields with `data-draft` survives a reload, another form's redirect and a sign-in.
// A form's fields are kept together, so that a text comes back with its project. They go once Forge accepts the form.
(() => {
  const keyOf = (form) => `draft:${form.getAttribute("action") ?? location.pathname}`;
  const fieldsOf = (form) => [...form.querySelectorAll(":is(input, textarea, select)[data-draft]")];
  const idOf = (field) => (field.type === "checkbox" ? `${field.name} ${field.value}` : field.id);
  const stateOf = (field) => (field.type === "checkbox" ? "checked" : "value");
  const isEdited = (field) =>
    field.type === "checkbox" ? field.checked !== field.defaultChecked : !field.options && field.value !== field.defaultValue;

  document.addEventListener("input", ({ target: { form } }) => {
    if (!form || !fieldsOf(form).length) return;
    const kept = fieldsOf(form).filter((field) => field.options || isEdited(field) || form.querySelector(".notice.bad"));
    if (kept.every((field) => field.options)) return sessionStorage.removeItem(keyOf(form));
    sessionStorage[keyOf(form)] = JSON.stringify(Object.fromEntries(kept.map((field) => [idOf(field), field[stateOf(field)]])));
  });

  function restore(event) {
    for (const form of document.forms) {
      const draft = JSON.parse(sessionStorage[keyOf(form)] ?? "{}");
      for (const field of fieldsOf(form)) {
        const value = draft[idOf(field)];
        if (value !== undefined && value !== field[stateOf(field)]) field[stateOf(field)] = value;
      }
      const hidesSavedText = fieldsOf(form).some((field) => field.defaultValue && idOf(field) in draft && isEdited(field));
      if (!event && hidesSavedText) form.prepend(document.getElementById("unsaved").content.cloneNode(true));
    }
  }
  document.addEventListener("reset", ({ target: form }) => {
    sessionStorage.removeItem(keyOf(form));
    form.querySelector(".unsaved")?.remove();
  });

  // A form with `data-decides` settles its whole card, so that no note of the card's comes back under the next decision.
  document.addEventListener("submit", ({ target: form }) => {
    const forms = "decides" in form.dataset ? form.closest(".decision").querySelectorAll("form") : [form];
    sessionStorage.sent = JSON.stringify([...forms].map(keyOf));
  });
  if (document.querySelector(".toast.success") && sessionStorage.sent?.startsWith("[")) {
    for (const key of JSON.parse(sessionStorage.sent)) sessionStorage.removeItem(key);
  }
  sessionStorage.removeItem("sent");
  document.addEventListener("htmx:afterSwap", restore);
  restore();
})();
