import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;

/** Slow or blocked in the way that its argument names. */
public class Modes {
    static volatile long sink;
    static final Object MONITOR = new Object();
    static Object[] kept = new Object[1 << 20];

    static boolean matches(long id, long wanted) {
        return id * id % 1000003 == wanted;
    }

    static boolean contains(List<Integer> ids, int wanted) {
        for (int id : ids) { // inner loop
            if (matches(id, wanted))
                return true;
        }
        return false;
    }

    static void dedupe(List<Integer> ids) {
        for (int id : ids) { // outer loop
            if (contains(ids, -id - 1)) // nested
                sink++;
        }
    }

    static void pause(long ms) {
        try {
            if (ms > 0)
                Thread.sleep(ms); // sleeps
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static void inner(long ms) {
        pause(ms);
    }

    static void outer(long ms) {
        sink++;
        inner(ms);
    }

    static void hold() {
        while (true) {
            synchronized (MONITOR) { // queues
                for (long end = System.nanoTime() + 1000000000000L; System.nanoTime() < end;) // holds
                    sink++;
            }
        }
    }

    static void lockBoth(Object first, Object second) {
        synchronized (first) {
            pause(200);
            synchronized (second) {
                sink++;
            }
        }
    }

    static void allocate() {
        for (int i = 0;; i++)
            kept[i * 31 & (kept.length - 1)] = new long[24]; // allocates
    }

    static class Tables {
        static int size;
        static {
            for (long end = System.nanoTime() + 600000000L; System.nanoTime() < end;) // fills
                size++;
        }
    }

    static class SlowLoader extends ClassLoader {
        @Override
        protected Class<?> findClass(String name) throws ClassNotFoundException {
            pause(600);
            throw new ClassNotFoundException(name);
        }
    }

    public static void main(String[] args) throws Throwable {
        List<Integer> ids = new ArrayList<>();
        for (int i = 0; i < 3000; i++)
            ids.add(i);
        switch (args[0]) {
        case "nested":
            for (int i = 0;; i++) {
                dedupe(ids);
                if (i == Integer.parseInt(args[1]))
                    System.out.println("ready");
            }
        case "asleep": // in frames of all kinds, with the JVM's own code among them
            for (int i = 0; i < 300000; i++)
                outer(i % 100000 == 0 ? 1 : 0);
            System.out.println("ready");
            Modes.class.getDeclaredMethod("outer", long.class).invoke(null, 1000000L);
            break;
        case "monitor":
            for (int i = 0; i < 3; i++)
                new Thread(Modes::hold, "worker-" + i).start();
            pause(300);
            System.out.println("ready");
            break;
        case "lock":
            ReentrantLock lock = new ReentrantLock();
            lock.lock();
            new Thread(() -> lock.lock()).start(); // parks
            pause(100);
            System.out.println("ready");
            break;
        case "deadlock":
            new Thread(() -> lockBoth(MONITOR, ids)).start();
            new Thread(() -> lockBoth(ids, MONITOR)).start();
            pause(500);
            System.out.println("ready");
            break;
        case "garbage":
            System.out.println("ready");
            allocate();
            break;
        default:
            sink = Tables.size; // initializes
            try {
                Class.forName("plugins.Missing", true, new SlowLoader()); // loads
            } catch (ClassNotFoundException e) {
                sink++;
            }
        }
    }
}
