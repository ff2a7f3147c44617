#!/bin/sh
# A CI step for any system: fails if a state is due an upgrade or could not be checked, and leaves a
# report for the reviewer.
#
#     check-states.sh --workdirs infra
status=0
upstate plan --strict --detailed-exitcode --format markdown "$@" >upstate.md || status=$?
case $status in
0) echo "Every state is current." ;;
2) echo "An upgrade is due: see upstate.md, and run upstate apply." ;;
*) echo "A state is missing, unreadable, blocked or not wholly checked: see upstate.md." ;;
esac
exit $status
