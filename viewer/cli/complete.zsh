#compdef leaktrail
# The program itself says what to offer; see complete.c in its source.
local kind number
local -a offers
offers=(${(f)"$(${~words[1]} --complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
read -r kind number <<<$offers[1]
offers=(${${offers[2,-1]//:/\\:}/$'\t'/:})
if [[ $kind == command ]]; then
    shift $((number + 1)) words
    ((CURRENT -= number + 1))
    _normal
    return
fi
((number)) && compset -p $number
case $kind in
words) _describe argument offers ;;
items) _describe category offers -qS , ;;
files) _files ;;
folders) _files -/ ;;
traces) _files -g '*.trail(-.)' ;;
pids) _pids ;;
*) return 1 ;;
esac
