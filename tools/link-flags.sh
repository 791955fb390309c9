#!/bin/sh
# The linker's flags that leave out the unused parts of the Rust library.
case $(uname -s) in
  Linux) echo "-Wl,--strip-debug -Wl,--gc-sections -Wl,--exclude-libs,ALL" ;;
  Darwin) echo "-Wl,-dead_strip" ;;
esac
