# Completion of leaktrail for bash-completion. The program itself says what to offer; see complete.c in its source.
_leaktrail()
{
    local cur prev words cword kind number offers offer
    _init_completion -n =: || return
    local program=${words[0]/#\~\//$HOME/}
    { read -r kind number && mapfile -t offers; } < <("$program" --complete "${words[@]:1:cword}" 2>/dev/null)
    case $kind in
    words | items)
        for offer in "${offers[@]}"; do
            offer=${cur:0:number}${offer%%$'\t'*}
            # Readline replaces only what follows the last = or colon, which is $2.
            [[ $offer && $offer == "$cur"* ]] && COMPREPLY+=("${offer:${#cur}-${#2}}")
        done
        [[ $kind == words ]] || compopt -o nospace
        ;;
    files) cur=${cur:number} && _filedir ;;
    folders) cur=${cur:number} && _filedir -d ;;
    traces) _filedir trail ;;
    pids) _pids ;;
    command)
        # COMP_WORDS is also split at = and colons.
        local own offset
        printf -v own %s "${words[@]:0:number+1}"
        for ((offset = 0; ${#own} && offset < COMP_CWORD; offset++)); do
            own=${own:${#COMP_WORDS[offset]}}
        done
        _command_offset "$offset"
        ;;
    esac
} && complete -F _leaktrail leaktrail
