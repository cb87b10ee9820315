// Runs before the page is drawn.

// The cookie has taken the token's place, so the token leaves the address bar.
{
  const address = new URL(location.href);
  if (address.searchParams.has("token")) {
    address.searchParams.delete("token");
    history.replaceState(null, "", address);
  }
}

document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
