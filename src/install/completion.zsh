#compdef pausesample

local context state state_descr line
local -A opt_args
local -i dashes=${words[(i)--]}

if (( dashes < CURRENT )); then
    shift $dashes words
    (( CURRENT -= dashes ))
    _normal
    return
fi

_arguments -s \
    '*'{-p+,--pid=}'[the running processes to sample]:process:_sequence _pids' \
    '--name=[find a process by its name]:name:_process_names -a' \
    '--all[sample every process of that name]' \
    {-n+,--pauses=}'[how many pauses]:number' \
    {-d+,--duration=}'[over how long]:duration' \
    '--delay=[wait before starting]:duration' \
    '--children[sample descendants too]' \
    '--no-children[sample no descendants]' \
    '--until-sure[add pauses until the top finding is sure]' \
    '*--count=[count real calls]:function' \
    '--event=[pause at a perf event]:event:(page-faults major-faults context-switches cache-misses branch-misses)' \
    '--no-stop[never stop the target]' \
    '--no-second-look[do not measure loops with breakpoints]' \
    '--no-args[record no values]' \
    {-f+,--format=}'[format]:format:(text json html svg dot folded speedscope pprof callgrind)' \
    {-o+,--output=}'[write the report there]:file:_files' \
    {-s+,--save=}'[also save the recording]:file:_files' \
    '--view=[view]:view:(findings tree flat bottom-up imports pauses pause= callers= source=)' \
    '*--mine=[count matching code as yours]:pattern' \
    '*--not-mine=[count matching code as library code]:pattern' \
    '*--thread=[only these threads]:name or id' \
    '--idle[count idle threads too]' \
    '--gil[count only the holder of the GIL]' \
    '--native[show the native frames of Python, Node or the JVM]' \
    '*--debug-dir=[a folder with debug files]:folder:_files -/' \
    '--sysroot=[a copy of the root that a core ran in]:folder:_files -/' \
    '*--source-map=[where the sources are now]:OLD=NEW' \
    '--seed=[repeat the same random moments]:number' \
    '--list[name the lessons]' \
    '--copy=[write out the sources of the lessons]:folder:_files -/' \
    '--color=[when to use colour]:when:(auto always never)' \
    {-q,--quiet}'[show no progress]' \
    {-h,--help}'[show help]' \
    '--version[show the version]' \
    '1::subcommand:(top report diff learn)' \
    '*: :->rest' && return

if [[ $state == rest && $line[1] == learn ]]; then
    compadd -- ${(f)"$($words[1] learn --list 2>/dev/null | awk '{ print $2 }')"}
elif [[ $state == rest ]]; then
    _files
fi
