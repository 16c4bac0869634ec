// The htmx swap that updates a page in place, with idiomorph. It keeps what the owner has typed, opened, selected and
// scrolled to. An element with `data-keep` is never updated.
// idiomorph's own htmx extension is not used, since it needs eval to take options.
(() => {
  const FIELDS = "input, option";
  const FIELD_STATE = ["value", "checked", "selected"];

  const callbacks = {
    beforeNodeMorphed(old, fresh) {
      if (old.nodeType !== Node.ELEMENT_NODE) return true;
      if (old.matches("details") && old.id === fresh.id) fresh.open = old.open;
      if (old.matches(FIELDS)) copyDefaults(old, fresh);
      return !old.matches("textarea, [data-keep]");
    },
    beforeAttributeUpdated: (name, element) => !(FIELD_STATE.includes(name) && element.matches(FIELDS)),
  };

  // idiomorph would overwrite a field's value. Given only the attribute, a browser updates the field unless it is edited.
  function copyDefaults(old, fresh) {
    for (const name of FIELD_STATE) {
      const value = fresh.getAttribute(name);
      if (value === null) old.removeAttribute(name);
      else if (value !== old.getAttribute(name)) old.setAttribute(name, value);
    }
  }

  // idiomorph moves elements that stay, and a moved element can lose its focus, its selected text and its scroll
  // position. Each of these functions notes one thing, and returns the function that restores it.
  function saveFocus() {
    const focused = document.activeElement;
    return () => focused.isConnected && focused !== document.activeElement && focused.focus({ preventScroll: true });
  }

  function saveSelection() {
    const { isCollapsed, anchorNode, anchorOffset, focusNode, focusOffset } = getSelection();
    const exists = (node, offset) => node.isConnected && offset <= (node.length ?? node.childNodes.length);
    return () => {
      if (isCollapsed || !exists(anchorNode, anchorOffset) || !exists(focusNode, focusOffset)) return;
      getSelection().setBaseAndExtent(anchorNode, anchorOffset, focusNode, focusOffset);
    };
  }

  function saveInnerScroll(root) {
    const isScrolled = (element) => element.scrollLeft || element.scrollTop;
    const saved = [...root.querySelectorAll("*")].filter(isScrolled).map((each) => [each, each.scrollLeft, each.scrollTop]);
    return () => saved.forEach(([element, left, top]) => isScrolled(element) || element.scrollTo(left, top));
  }

  // Safari does not hold the view still when something above it grows. The view follows the innermost element that has
  // stayed in its section: a ticket that moves to another one must not take the view with it.
  function savePageScroll() {
    const sectionOf = (element) => element?.parentElement?.closest("[id]");
    const anchors = [];
    let element = document.elementFromPoint(innerWidth / 2, innerHeight / 3)?.closest("[id]:not(.tail *)");
    for (; element; element = sectionOf(element)) anchors.push([element, sectionOf(element), element.getBoundingClientRect().top]);
    return () => {
      const lastMoved = anchors.findLastIndex(([each, section]) => !each.isConnected || sectionOf(each) !== section);
      const [anchor, , top] = anchors[lastMoved + 1] ?? [];
      if (scrollY && anchor) scrollBy(0, anchor.getBoundingClientRect().top - top);
    };
  }

  htmx.defineExtension("morph", {
    handleSwap(style, target, fragment) {
      if (style !== "morph") return false;
      const restorers = [saveFocus(), saveSelection(), saveInnerScroll(target), savePageScroll()];
      // idiomorph's `restoreFocus` covers only text fields, and scrolls to them.
      Idiomorph.morph(target, fragment.querySelector("#live"), { callbacks, restoreFocus: false });
      for (const restore of restorers) restore();
      return [target];
    },
  });
})();
