# What the demo's steps do in place of agents. What a step prints is its artifact.
set -eu

plan() {
  echo "# Plan"
  echo
  echo "$(cat "$ORCA_FLOW_OBJECTIVE_FILE")."
  echo
  echo "- Letters become lower case."
  echo "- Every run of other characters becomes one dash."
  echo "- No dash stands at either end."
}

# The first draft forgets the plan's last line, and only the test report brings it up.
code() {
  trim=""
  if grep -qs "^FAIL" "$ORCA_FLOW_ARTIFACTS/TEST_REPORT.md"; then
    trim=" | sed 's/^-//; s/-\$//'"
    echo "The tests found a dash at the end of a slug, so slugify now trims both ends."
  else
    echo "Added slugify.sh."
  fi
  printf '%s\n' "printf %s \"\$1\" | tr A-Z a-z | tr -cs a-z0-9 -$trim" > slugify.sh
}

lint() {
  sh -n slugify.sh
  echo "slugify.sh has no syntax error."
}

docs() {
  printf '# slugify\n\n`sh slugify.sh "Hello, World!"` prints `%s`.\n' "$(sh slugify.sh "Hello, World!")" > README.md
  echo "Wrote README.md."
}

"$1"
