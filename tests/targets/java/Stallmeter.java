import java.nio.file.Files;
import java.nio.file.Path;

/** As stallmeter.c, for two seconds. It prints its thread's id, and then each stop in microseconds. */
public class Stallmeter {
    static String status(String field) throws Exception {
        String text = Files.readString(Path.of("/proc/thread-self/status"));
        int start = text.indexOf("\n" + field) + field.length() + 2;
        return text.substring(start, text.indexOf('\n', start)).trim();
    }

    static int descend(int left) throws Exception {
        if (left > 0)
            return descend(left - 1) + 1;
        System.out.println("ready\n" + status("Pid"));
        String known = status("voluntary_ctxt_switches");
        for (long last = System.nanoTime(), end = last + 2000000000L; last < end;) {
            long now = System.nanoTime();
            if (now - last > 5000) {
                if (!status("voluntary_ctxt_switches").equals(known))
                    System.out.println((now - last) / 1000.0);
                known = status("voluntary_ctxt_switches");
                now = System.nanoTime();
            }
            last = now;
        }
        return 0;
    }

    public static void main(String[] args) throws Exception {
        descend(30);
    }
}
