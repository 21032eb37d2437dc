# Runs in the sandbox: starts a screen, a session bus and a window manager, and then the program in "$@".
set -e
cd "$XDG_RUNTIME_DIR"
chmod 700 .
mkdir -p /tmp/.X11-unix ~/.config/gtk-3.0
echo '<fontconfig><dir>/usr/share/fonts</dir><cachedir>/tmp/.fonts</cachedir>
<alias><family>Sans</family><prefer><family>DejaVu Sans</family></prefer></alias>
<alias><family>Monospace</family><prefer><family>DejaVu Sans Mono</family></prefer></alias></fontconfig>' >"$FONTCONFIG_FILE"
# A short double-click time keeps the clicks of two steps apart.
printf '%s\n' '[Settings]' gtk-enable-animations=0 gtk-cursor-blink=0 gtk-double-click-time=200 \
    >~/.config/gtk-3.0/settings.ini

read -r _ < <(exec Xvfb "$DISPLAY" -displayfd 1 -screen 0 1280x800x24 -noreset -nolisten tcp -extension GLX)
dbus-daemon --session --address="$DBUS_SESSION_BUS_ADDRESS" --fork
mkfifo managed
openbox --sm-disable --config-file "$PWD/openbox.xml" --startup "sh -c 'echo >$PWD/managed'" >/dev/null 2>&1 &
read -r _ <managed
cd ~
exec "$@"
