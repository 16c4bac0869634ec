// The parts of the notification settings that only the browser can do.
(() => {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const [zoneField, zoneButton] = ["id_time_zone", "own-zone"].map((id) => document.getElementById(id));
  zoneButton.textContent = `Use ${zone}`;
  zoneButton.hidden = zoneField.value === zone;
  zoneButton.addEventListener("click", () => {
    zoneField.value = zone;
    zoneButton.hidden = true;
  });

  if (!("serviceWorker" in navigator && "PushManager" in window)) return;
  const form = document.getElementById("push");
  const [button, hint] = ["button", ".hint"].map((selector) => form.querySelector(selector));
  const isOn = "on" in form.dataset;
  hint.textContent = isOn ? "It is on. Remove its channel to turn it off." : "No other app or account is needed.";
  button.hidden = isOn;
  button.addEventListener("click", async () => {
    try {
      if ((await Notification.requestPermission()) !== "granted") throw new Error("Allow notifications for this site.");
      const { pushManager } = await navigator.serviceWorker.ready;
      // An old subscription may be for a key that Forge no longer has.
      await (await pushManager.getSubscription())?.unsubscribe();
      const subscription = await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: form.dataset.key });
      form.elements.subscription.value = JSON.stringify(subscription);
      form.submit();
    } catch (error) {
      hint.textContent = `Push could not be turned on. ${error.message}`;
      hint.classList.add("problem");
    }
  });
})();
