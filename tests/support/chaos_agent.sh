# The command agent of tests/chaos.py. A ticket's body names its plot. Any run can be cut short and run again.
prompt=$(cat)
n=$(echo "$prompt" | sed -n 's/^<ticket number="\([0-9]*\)">$/\1/p')
says() { echo "$prompt" | grep -q "$1"; }
sleep 0.4

case $FORGE_ROLE in
triage)
    echo "DECISION: develop The owner has answered."
    ;;
review)
    if says "plot: rejected" && [ ! -e "src/polish$n" ]; then
        printf 'VERDICT: request-changes\nsrc/f%s.sh:1: It needs polish.\n' "$n"
    else
        echo "VERDICT: approve"
    fi
    ;;
develop)
    echo "echo $n" >"src/f$n.sh"
    if says "plot: question" && ! says "Go ahead"; then
        echo "NEEDS-HUMAN: May I?"
        exit
    fi
    if says "plot: red"; then
        if says "CI is red"; then rm -f src/ci-only-fault; elif [ ! -e "tests/test_f$n.sh" ]; then touch src/ci-only-fault; fi
    fi
    if says "needs polish"; then touch "src/polish$n"; fi
    if says "plot: conflict"; then
        { grep -s '^f' CHANGES; echo "f$n"; } | sort -u >CHANGES.new && mv CHANGES.new CHANGES
    fi
    sleep 0.4
    echo "[ \"\$(sh src/f$n.sh)\" = $n ]" >"tests/test_f$n.sh"
    printf 'COMMIT: feat: add f%s\nPR-BODY: Adds f%s.\n' "$n" "$n"
    ;;
esac
