# The tests of slugify.sh.
failed=0

expect() {
  actual=$(sh slugify.sh "$1")
  if [ "$actual" = "$2" ]; then
    echo "ok: \"$1\" gives \"$2\""
  else
    echo "FAIL: \"$1\" gives \"$actual\", not \"$2\""
    failed=1
  fi
}

expect "Orca" "orca"
expect "One  more   step" "one-more-step"
expect "Hello, World!" "hello-world"
exit $failed
