# build.sh fills in the variables, and runs nfpm where it has laid out the files.
name: accel
arch: ${ARCH}
platform: linux
version: ${VERSION}
section: utils
priority: optional
maintainer: The accel authors
homepage: https://github.com/accel/accel
license: MIT
description: |
  env for accelerators
  Runs a program so that it sees a named set of devices and no others, through
  SYCL, OpenCL, Level Zero, CUDA and HIP.
contents:
  - {src: bin/accel, dst: /usr/bin/accel}
  - {src: share/man/man1/accel.1.gz, dst: /usr/share/man/man1/accel.1.gz}
  - {src: share/man/man5/accel-profiles.5.gz, dst: /usr/share/man/man5/accel-profiles.5.gz}
  - {src: share/man/man5/accel-site.5.gz, dst: /usr/share/man/man5/accel-site.5.gz}
  - {src: share/bash-completion/completions/accel, dst: /usr/share/bash-completion/completions/accel}
  - {src: share/fish/vendor_completions.d/accel.fish, dst: /usr/share/fish/vendor_completions.d/accel.fish}
  - {src: share/zsh/site-functions/_accel, dst: /usr/share/zsh/vendor-completions/_accel, packager: deb}
  - {src: share/zsh/site-functions/_accel, dst: /usr/share/zsh/site-functions/_accel, packager: rpm}
  - {src: share/doc/accel, dst: /usr/share/doc/accel, type: tree}
overrides:
  deb:
    depends: [libc6]
  rpm:
    depends: [glibc]
