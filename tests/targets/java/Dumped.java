import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.Arrays;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/** Threads that stay where they are, so that every thread dump shows the same. */
public class Dumped {
    interface Job {
        void run() throws Exception;
    }

    static volatile long sink;
    static volatile boolean spins;

    static Thread start(String name, Job job) {
        Thread thread = new Thread(() -> {
            try {
                job.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }, name);
        thread.start();
        return thread;
    }

    static void await(Thread thread, Thread.State state, String method) {
        while (!Arrays.toString(thread.getStackTrace()).contains(method) || thread.getState() != state)
            Thread.yield();
    }

    static void hold(Object monitor) {
        synchronized (monitor) {
            while (true) spins = ++sink > 0; // holds
        }
    }

    static void enter(Object monitor) throws Exception {
        synchronized (monitor) {
            monitor.wait();
        }
    }

    static void lockBoth(Lock first, Lock second, CountDownLatch both, long seconds) throws Exception {
        first.lock();
        both.countDown();
        both.await();
        if (seconds > 0)
            second.tryLock(seconds, TimeUnit.SECONDS);
        else
            second.lock();
    }

    static void cross(String name, long seconds) {
        Lock a = new ReentrantLock(), b = new ReentrantLock();
        CountDownLatch both = new CountDownLatch(2);
        Thread left = start(name + "-left", () -> lockBoth(a, b, both, seconds));
        Thread right = start(name + "-right", () -> lockBoth(b, a, both, seconds));
        for (Thread thread : new Thread[] {left, right})
            await(thread, seconds > 0 ? Thread.State.TIMED_WAITING : Thread.State.WAITING, "ReentrantLock");
    }

    public static void main(String[] args) throws Exception {
        Object monitor = new Object();
        await(start("waiter", () -> enter(monitor)), Thread.State.WAITING, "Object.wait");
        start("holder", () -> hold(monitor));
        while (!spins)
            Thread.yield();
        await(start("blocked \"one\"", () -> enter(monitor)), Thread.State.BLOCKED, "enter");
        ServerSocket listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        await(start("acceptor", listener::accept), Thread.State.RUNNABLE, "ccept(Native");
        Thread pooled = Executors.newFixedThreadPool(1).submit(Thread::currentThread).get();
        await(pooled, Thread.State.WAITING, "take");
        cross("stuck", 0);
        cross("patient", 100000);
        System.out.println("ready");
    }
}
