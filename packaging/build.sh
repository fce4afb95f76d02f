#!/usr/bin/env bash
# Builds tarballs, .deb and .rpm packages for amd64 and arm64, with their checksums, in dist/ or in
# the directory given. It needs Go and git.
set -euo pipefail
umask 022

mkdir -p "${1:-$(dirname "$0")/../dist}"
out=$(realpath "${1:-$(dirname "$0")/../dist}")
cd "$(dirname "$0")/.."
repository=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

GOBIN=$work/tools go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.45.2
GOBIN=$work/tools go install github.com/cpuguy83/go-md2man/v2@v2.0.7
version=$(sed -n 's/^const version = "\(.*\)"$/\1/p' cmd/accel/version.go)
SOURCE_DATE_EPOCH=$(git log -1 --format=%ct)
export SOURCE_DATE_EPOCH

# The notices of what is linked into the binary must travel with it.
third_party_licences() {
	printf '== Go\n\n'
	cat "$(go env GOROOT)/LICENSE"
	go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/accel | sort -u |
		while read -r module dir; do
			printf '\n== %s\n\n' "$module"
			find "$dir" -maxdepth 1 \( -name 'LICENSE*' -o -name 'COPYING*' \) -exec cat {} +
		done
}

for arch in amd64 arm64; do
	name=accel_${version}_linux_$arch
	tree=$work/$name
	# Without cgo the binary asks for no symbol version, and so starts on an old glibc.
	CGO_ENABLED=0 GOOS=linux GOARCH=$arch go build -trimpath -buildvcs=true -ldflags='-s -w' \
		-o "$tree/bin/accel" ./cmd/accel
	for page in accel.1 accel-profiles.5 accel-site.5; do
		mkdir -p "$tree/share/man/man${page##*.}"
		"$work/tools/go-md2man" -in "docs/$page.md" | gzip -9n >"$tree/share/man/man${page##*.}/$page.gz"
	done
	install -Dm644 cmd/accel/internal/shell/completion.bash "$tree/share/bash-completion/completions/accel"
	install -Dm644 cmd/accel/internal/shell/completion.zsh "$tree/share/zsh/site-functions/_accel"
	install -Dm644 cmd/accel/internal/shell/completion.fish "$tree/share/fish/vendor_completions.d/accel.fish"
	install -Dm644 -t "$tree/share/doc/accel" README.md CHANGELOG.md LICENSE profiles.example.toml site.example.toml
	install -Dm644 -t "$tree/share/doc/accel/docs" docs/*.md
	third_party_licences >"$tree/share/doc/accel/THIRD-PARTY-LICENSES"

	tar -C "$work" --sort=name --owner=0 --group=0 --mtime="@$SOURCE_DATE_EPOCH" -czf "$out/$name.tar.gz" "$name"
	for format in deb rpm; do
		(cd "$tree" && ARCH=$arch VERSION=$version "$work/tools/nfpm" package \
			--config "$repository/packaging/nfpm.yaml" --packager $format --target "$out/$name.$format")
	done
done
cd "$out"
sha256sum accel_"$version"_linux_* >SHA256SUMS
