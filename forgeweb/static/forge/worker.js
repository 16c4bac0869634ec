// The service worker. It shows pushes, and keeps a page for when Forge is out of reach. It stores no ticket.
const OFFLINE = ["offline.html", "app.css", "logo.svg"].map((name) => new URL(name, location).href);

addEventListener("install", (event) => {
  event.waitUntil(caches.open("offline").then((cache) => cache.addAll(OFFLINE)).then(() => skipWaiting()));
});

addEventListener("activate", (event) => event.waitUntil(clients.claim()));

addEventListener("fetch", (event) => {
  const { request } = event;
  const fallback = request.mode === "navigate" ? OFFLINE[0] : OFFLINE.find((url) => url === request.url);
  const isAdmin = new URL(request.url).pathname.startsWith("/admin/"); // its pages would not say that a save failed
  if (request.method === "GET" && fallback) event.respondWith(fetch(request).catch(() => caches.match(fallback)));
  else if (request.mode !== "navigate" || isAdmin) return;
  else if (["only-if-cached", "force-cache"].includes(request.cache)) event.respondWith(loadAfresh(request.url));
  else event.respondWith(fetch(request).catch(stayOnTheForm));
});

// For Back or Forward to a page that a POST made. After a redirect, the browser would again look only in its cache.
function loadAfresh(url) {
  const headers = { "Content-Type": "text/html", Refresh: `0; url=${url}` };
  return new Response(`<link rel="icon" href="${OFFLINE[2]}">`, { headers });
}

// After a 204 the browser stays on its page, with all that was typed.
async function stayOnTheForm() {
  for (const page of await clients.matchAll({ includeUncontrolled: true })) page.postMessage("unanswered");
  return new Response(null, { status: 204 });
}

addEventListener("push", (event) => {
  const { title, body, url, tag } = event.data.json();
  event.waitUntil(registration.showNotification(title, { body, tag, data: url, icon: "icon-192.png" }));
});

addEventListener("notificationclick", (event) => {
  event.notification.close();
  // Only the link's path is used, since this device is signed in at the origin from which it subscribed.
  const page = new URL(new URL(event.notification.data).pathname, location).href;
  event.waitUntil(
    clients.matchAll({ type: "window" }).then((open) => {
      const there = open.find((client) => client.url === page);
      return there ? there.focus() : clients.openWindow(page);
    }),
  );
});
