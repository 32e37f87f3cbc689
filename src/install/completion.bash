# bash completion for pausesample

_pausesample() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} choices= i
    local options='--pid --name --all --pauses --duration --delay --children --no-children --until-sure --count
        --event --no-stop --no-second-look --gil
        --no-args --format --output --save --view --mine --not-mine --thread --idle
        --native --debug-dir --sysroot --source-map --seed --list --copy --color --quiet --help --version'
    for ((i = 1; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == -- ]]; then
            ((i + 1 == COMP_CWORD)) && mapfile -t COMPREPLY < <(compgen -c -- "$word")
            return
        fi
    done
    case $before in
    -p | --pid)
        local ids=(/proc/[0-9]*) earlier=${word%"${word##*,}"}
        mapfile -t COMPREPLY < <(compgen -P "$earlier" -W "${ids[*]#/proc/}" -- "${word##*,}")
        return
        ;;
    --name) choices=$(cat /proc/[0-9]*/comm 2>/dev/null | grep -x '[[:alnum:]._-]*') ;;
    -f | --format) choices='text json html svg dot folded speedscope pprof callgrind' ;;
    --view) choices='findings tree flat bottom-up imports pauses pause= callers= source=' ;;
    --event) choices='page-faults major-faults context-switches cache-misses branch-misses' ;;
    --color) choices='auto always never' ;;
    learn) choices="--list --copy $("$1" learn --list 2>/dev/null | awk '{ print $2 }')" ;;
    *)
        if [[ $word == -* ]]; then
            choices=$options
        elif ((COMP_CWORD == 1)); then
            choices="top report diff learn $options"
        fi
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
    [[ ${COMPREPLY[0]} != *= ]] || compopt -o nospace 2>/dev/null
}

complete -o default -F _pausesample pausesample
