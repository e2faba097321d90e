// The theme follows the system's until the reader chooses. On paper, all that is folded away is opened.
{
  const button = document.getElementById("theme"), system = matchMedia("(prefers-color-scheme: dark)");
  const root = document.documentElement;
  const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : system.matches);
  const show = () => button.setAttribute("aria-pressed", isDark());
  button.onclick = () => {
    root.dataset.theme = isDark() ? "light" : "dark";
    show();
  };
  system.onchange = show;
  button.hidden = false;
  show();

  addEventListener("beforeprint", () => {
    const folded = document.querySelectorAll("details:not([open])");
    for (const own of folded) own.open = true;
    addEventListener("afterprint", () => folded.forEach((own) => (own.open = false)), { once: true });
  });
}
