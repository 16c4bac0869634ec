// An htmx swap that edits the page in place. Elements that stay are never replaced, so they keep their typed text,
// focus, open state and scroll position. Siblings are matched by id, and otherwise in order. `data-keep` opts out.
(() => {
  function morph(old, fresh) {
    if (old.nodeType !== Node.ELEMENT_NODE) {
      if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
      return;
    }
    if (old.matches("textarea, [data-keep]")) return;
    for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
      const value = fresh.getAttribute(name);
      if (name === "open" || value === old.getAttribute(name)) continue;
      if (value === null) old.removeAttribute(name);
      else old.setAttribute(name, value);
    }
    morphChildren(old, fresh);
  }

  function morphChildren(parent, fresh) {
    const wanted = new Set([...fresh.children].map(idOf));
    for (const child of [...parent.children]) if (idOf(child) && !wanted.has(idOf(child))) child.remove();
    const named = new Map([...parent.children].filter(idOf).map((child) => [idOf(child), child]));

    let cursor = parent.firstChild;
    for (const node of [...fresh.childNodes]) {
      const alike = cursor && !idOf(cursor) && cursor.nodeName === node.nodeName;
      const match = idOf(node) ? named.get(idOf(node)) : alike && cursor;
      if (!match) {
        parent.insertBefore(node, cursor);
        continue;
      }
      while (cursor !== match) {
        const passed = cursor;
        cursor = cursor.nextSibling;
        if (idOf(passed)) parent.append(passed);
        else passed.remove();
      }
      cursor = cursor.nextSibling;
      morph(match, node);
    }
    while (cursor) {
      const extra = cursor;
      cursor = cursor.nextSibling;
      extra.remove();
    }
  }

  const idOf = (node) => node.getAttribute?.("id");

  htmx.defineExtension("morph", {
    handleSwap(style, target, fragment) {
      if (style !== "morph") return false;
      const focused = document.activeElement;
      const anchor = document.elementFromPoint(innerWidth / 2, innerHeight / 3)?.closest("[id]:not(.tail *)");
      const top = anchor?.getBoundingClientRect().top;
      morph(target, fragment.querySelector("#live"));
      if (focused.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
      // Safari does not hold the view still when something above it grows.
      if (scrollY && anchor?.isConnected) scrollBy(0, anchor.getBoundingClientRect().top - top);
      return [target];
    },
  });
})();
