// SPDX-License-Identifier: GPL-2.0 OR MIT
import java.util.concurrent.*;

/** The priorities of twq_lanes.c, for a ThreadPoolExecutor on a PriorityBlockingQueue. */
final class Priorities {
    private static final int PRIORITIES = 100;

    /** The queue is neither stable nor bounded, so the ticket breaks ties and a semaphore counts the room. */
    private record Task(int priority, long ticket, Semaphore room) implements Runnable, Comparable<Task> {
        @Override public void run() {
            Frame.runTask((int) ticket);
            room.release();
        }

        @Override public int compareTo(Task other) {
            return priority != other.priority ? other.priority - priority : Long.compare(ticket, other.ticket);
        }
    }

    private static int previousTicket;

    private static int priorityOf(long ticket) { return (int) (Frame.scramble(ticket) % PRIORITIES); }

    private static void checkPriority(int ticket) {
        int fall = priorityOf(previousTicket) - priorityOf(ticket);
        Frame.require(previousTicket == 0 || fall > 0 || fall == 0 && previousTicket < ticket, "a task ran out of order");
        previousTicket = ticket;
    }

    /** Holds every worker, fills the queue, and lets one worker run all the tasks. The pool must be new. */
    private static void checkPriorities(Executor pool) throws InterruptedException {
        Semaphore gate = new Semaphore(0), ended = new Semaphore(0);
        /* Each of these starts a worker, so it is never queued or compared. */
        for (int i = 0; i < Frame.workers; i++) pool.execute(gate::acquireUninterruptibly);
        previousTicket = 0;
        Frame.taskWork = Priorities::checkPriority;
        Frame.expectTickets(1, Frame.size, 1);
        for (long ticket = 1; ticket <= Frame.size; ticket++) pool.execute(new Task(priorityOf(ticket), ticket, ended));
        gate.release();
        ended.acquire(Frame.size);
        Frame.taskWork = null;
        gate.release(Frame.workers - 1);
    }

    static void round(long share) throws Exception {
        int inFlight = Frame.size + Frame.workers;
        ExecutorService pool = new ThreadPoolExecutor(Frame.workers, Frame.workers, 0, TimeUnit.SECONDS,
                new PriorityBlockingQueue<>(inFlight), Frame.Worker::new);
        Semaphore room = new Semaphore(inFlight);
        Frame.require(Frame.producers == 1, "this load has one producer");
        checkPriorities(pool);
        Frame.expectTickets(1, share, 1);
        Frame.startClock();
        for (long ticket = 1; ticket <= share; ticket++) {
            room.acquire();
            pool.execute(new Task(priorityOf(ticket), ticket, room));
        }
        Jdk.destroy(pool);
    }
}
