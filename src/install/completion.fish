# fish completion for pausesample

function __pausesample_option
    complete -c pausesample -n 'not contains -- -- (commandline -opc)' $argv
end

function __pausesample_command
    set -l words (commandline -opc) (commandline -ct)
    complete -C (string join ' ' -- $words[(math (contains -i -- -- $words) + 1)..])
end

complete -c pausesample -n 'contains -- -- (commandline -opc)' -x -a '(__pausesample_command)'
complete -c pausesample -n 'test (count (commandline -opc)) = 1' -f -a 'top report diff learn'
complete -c pausesample -n '__fish_seen_subcommand_from learn' -f \
    -a "(pausesample learn --list | string replace -r '^\S+ (\S+) +' '\$1\t')"

__pausesample_option -s p -l pid -x -a '(__fish_complete_pids)' -d 'The running processes to sample'
__pausesample_option -l name -x -a '(__fish_complete_proc)' -d 'Find a process by its name'
__pausesample_option -l all -d 'Sample every process of that name'
__pausesample_option -s n -l pauses -x -d 'How many pauses'
__pausesample_option -s d -l duration -x -d 'Over how long'
__pausesample_option -l delay -x -d 'Wait before starting'
__pausesample_option -l children -d 'Sample descendants too'
__pausesample_option -l no-children -d 'Sample no descendants'
__pausesample_option -l until-sure -d 'Add pauses until the top finding is sure'
__pausesample_option -l count -x -d 'Count real calls of a function'
__pausesample_option -l event -x -a 'page-faults major-faults context-switches cache-misses branch-misses'
__pausesample_option -l no-stop -d 'Never stop the target'
__pausesample_option -l no-second-look -d 'Do not measure loops with breakpoints'
__pausesample_option -l no-args -d 'Record no values'
__pausesample_option -s f -l format -x -a 'text json html svg dot folded speedscope pprof callgrind'
__pausesample_option -s o -l output -r -d 'Write the report there'
__pausesample_option -s s -l save -r -d 'Also save the recording'
__pausesample_option -l view -x -a 'findings tree flat bottom-up imports pauses pause= callers= source='
__pausesample_option -l mine -x -d 'Count matching code as yours'
__pausesample_option -l not-mine -x -d 'Count matching code as library code'
__pausesample_option -l thread -x -d 'Only threads with this name or id'
__pausesample_option -l idle -d 'Count idle threads too'
__pausesample_option -l gil -d 'Count only the holder of the GIL'
__pausesample_option -l native -d 'Show the native frames of Python, Node or the JVM'
__pausesample_option -l debug-dir -r -d 'A folder with debug files'
__pausesample_option -l sysroot -r -d 'A copy of the root that a core ran in'
__pausesample_option -l source-map -x -d 'OLD=NEW: where the sources are now'
__pausesample_option -l seed -x -d 'Repeat the same random moments'
__pausesample_option -l list -d 'Name the lessons'
__pausesample_option -l copy -r -d 'Write out the sources of the lessons'
__pausesample_option -l color -x -a 'auto always never'
__pausesample_option -s q -l quiet -d 'Show no progress'
__pausesample_option -s h -l help -d 'Show help'
__pausesample_option -l version -d 'Show the version'
