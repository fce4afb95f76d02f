#!/usr/bin/env bash
# Tries each way of installing accel as a user would. It installs the .deb and removes it again, so
# it needs root, and is meant for CI. .ci/run installs what it needs.
set -euo pipefail
cd "$(dirname "$0")/.."
runtimes=${ACCEL_TEST_RUNTIMES:-/opt/accel-test-runtimes}
commit=$(git rev-parse --short=12 HEAD)
work=$(mktemp -d)
chmod 755 "$work"
trap 'rm -rf "$work"' EXIT

# shows PATTERN COMMAND... fails unless the command succeeds and prints the pattern.
shows() {
	local output
	if ! output=$("${@:2}") || ! grep -Eq -- "$1" <<<"$output"; then
		printf '%s\n%s: "%s" should show "%s"\n' "$output" "$0" "${*:2}" "$1" >&2
		return 1
	fi
}

echo "go install, with a C compiler and without"
git clone --quiet . "$work/clone"
go=$(command -v go)
(cd "$work/clone" && GOFLAGS=-buildvcs=true GOBIN=$work/with-cc go install ./cmd/accel)
(cd "$work/clone" && PATH=/nowhere GOFLAGS=-buildvcs=false GOBIN=$work/without-cc "$go" install ./cmd/accel)
rm -rf "$work/clone"
shows 'CGO_ENABLED=0' go version -m "$work/without-cc/accel"
shows "commit $commit" "$work/with-cc/accel" --version
for accel in "$work"/with{,out}-cc/accel; do
	shows 'Portable Computing Language' env -C / ACCEL_CACHE_DIR="$work/cache" "$accel" run pocl-cpu clinfo -l
done

echo "the packages"
packaging/build.sh "$work/dist"
cd "$work"
(cd dist && sha256sum --check --quiet SHA256SUMS)
shows '^6 ' wc -l dist/SHA256SUMS
for arch in amd64 arm64; do
	mkdir "$arch"
	tar -xzf dist/*_$arch.tar.gz -C "$arch" --strip-components=1
	for file in bin/accel accel.1.gz accel-profiles.5.gz completions/accel _accel accel.fish profiles.example.toml \
		accel-site.5.gz site.example.toml CHANGELOG.md; do
		shows "$file\$" find "$arch"
		shows "$file\$" dpkg-deb --contents dist/*_$arch.deb
		shows "$file\$" rpm --query --list --package dist/*_$arch.rpm
	done
done

echo "glibc 2.28"
cp -a "$runtimes/glibc-2.28-amd64/x86_64-conda-linux-gnu/sysroot" old
mkdir -p old/proc old/dev old/tmp old/etc/OpenCL/vendors
cp amd64/bin/accel old/accel
touch old/dev/null
echo libm.so.6 >old/etc/OpenCL/vendors/m.icd # no driver, but the probe must load it to find that out
shows 'has no clIcdGetPlatformIDsKHR' unshare --mount sh -c \
	'mount -t proc proc old/proc && mount --bind /dev/null old/dev/null &&
	chroot old /accel run cpu /accel --version 2>&1'
shows "commit $commit" qemu-aarch64 -L "$runtimes/glibc-2.28-arm64/aarch64-conda-linux-gnu/sysroot" \
	arm64/bin/accel --version

echo "the .deb, as an ordinary user"
trap 'dpkg --purge accel >/dev/null; rm -rf "$work"' EXIT
dpkg --path-include='/usr/share/*' --install dist/*_amd64.deb >/dev/null
install -d -o nobody home
as_user=(setpriv --reuid=nobody --regid=nogroup --clear-groups
	env -i -C "$work/home" HOME="$work/home" PATH=/usr/bin:/bin)
shows "commit $commit" "${as_user[@]}" accel --version
shows '^1$' "${as_user[@]}" sh -c 'accel run pocl-cpu clinfo -l | grep -c Platform'
shows 'solver' "${as_user[@]}" accel profiles --profiles /usr/share/doc/accel/profiles.example.toml
shows 'EXIT STATUS' "${as_user[@]}" man accel
shows 'min_memory' "${as_user[@]}" man 5 accel-profiles
shows 'max_per_user' "${as_user[@]}" man 5 accel-site
shows '^arc-only' "${as_user[@]}" fish -c 'complete -C "accel run arc"'
# shellcheck disable=SC2016 # it is zsh's variable
shows '^_accel$' "${as_user[@]}" zsh -fc 'autoload -Uz compinit; compinit -u; print $_comps[accel]'
