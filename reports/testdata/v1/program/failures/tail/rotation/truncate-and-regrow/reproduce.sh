#!/bin/sh
# shipwreck reproduction, format 1
# The file is emptied and grows past the old offset before the reader looks, so its size gives nothing away.
#
# Usage: sh reproduce.sh NEW-DIRECTORY
# Set the shipper to follow NEW-DIRECTORY/*.log from the start of each file.
# On a terminal, each "now" waits for you. PAUSES=no leaves out every wait.
set -eu
mkdir -- "${1:?give the name of a new directory}"
CDPATH='' cd -- "$1"
pause() { [ "${PAUSES-}" = no ] || sleep "$1" 2>/dev/null || sleep "$((${1%.*} + 1))"; }
now() {
	printf 'Now %s.\n' "$1"
	if [ -t 0 ] && [ "${PAUSES-}" != no ]; then printf 'Then press Enter. ' && read -r _; fi
}

# write app.log 3
: > './app.log'
printf 'record 1 jetdorbpkxzjiwpsuwvqgvb
record 2 llzmmgkgkvxuxeeflcocjfxi
record 3 adevyviizfuemlthdwuaze\n' >> './app.log'

# start
now 'start the shipper'

# await app.log#3
pause 2.00

# wait
pause 1.67

# pause
now 'hold the shipper still, with SIGSTOP'

# truncate app.log
: > './app.log'

# write app.log 20
printf 'record 4 ckjewjgloqdaptuvvcbyqdemwoqotj
record 5 edpniyqboabkenjxmwtwgbaavjpvsyo
record 6 sjuwtnoddyyvtvylsczvxmkchrdcs
record 7 uqafrcxgriwficzzjishnlgqsacxre
record 8 wjfodqvisttplkobbdyfqjcsevqeriv
record 9 lplwbffygdqzaedotjfdgimgpedlq
record 10 nicfnidbhbowpmeqkdxbxtiiancgd
record 11 ppiozwmdvllgettecjeznsekmiqndd
record 12 dvnxxlkukwiqhbigupwleqayxrpj
record 13 fotgiauwlgsawjkuljdkgplaiadqc
record 14 huypgosyzeplkdzwdpjixohnuvqxbz
record 15 wneysdbpoomvzlokvjbgnydpfeps
record 16 yujheszrozkrcspympiedxndfndza
record 17 ampqcgjtdjhbraezevaquwjfqicuav
record 18 otuyovhwrhemgutnjqhokufhbqqb
record 19 qazhmkrmsrcwvcupbwnmnfpvnzpin
record 20 tsfqxyoohczgyjjdtqgldelxyucdmr
record 21 hzkzvnyrvmwqnryfkwmjuciljdqk
record 22 jrqwhcwhwkgnczztccfvkbsnvmprl
record 23 xyvftrgkkudxftovuwltbmobghdmln\n' >> './app.log'

# resume
now 'let the shipper go on, with SIGCONT'

# settle
pause 8.00

# a fresh line shows whether it is alive
pause 1.51
printf 'record 24 zfborfdmlfahubdilcdrdl\n' >> './app.log'
pause 2.00
now 'stop the shipper with SIGTERM'
