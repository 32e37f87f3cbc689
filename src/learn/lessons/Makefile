# The programs of `pausesample learn`, to fix by yourself. The staircase:
#
#   make
#   pausesample -s before.pause -- ./importer scene.obj scene.mtl
#   (change the line that it names in importer.c; step1.patch is one answer)
#   make
#   pausesample -s after.pause -- ./importer scene.obj scene.mtl
#   pausesample diff before.pause after.pause
#
# The other programs run for ever: start one, and use `pausesample -p PID`.

# The small programs are not optimised, so that every line and argument is there to see.
PLAIN := orders planets waiter even prices

all: $(PLAIN) contrast importer scene.obj

$(PLAIN) scene: %: %.c
	$(CC) -O0 -g $(PATH_FLAGS) -pthread -o $@ $<

contrast: contrast.cpp
	$(CXX) -O1 -fno-inline -g $(PATH_FLAGS) -o $@ $<

# The importer is optimised, as a real one would be.
%: %.c
	$(CC) -O2 -g $(PATH_FLAGS) -o $@ $<

scene.obj: scene
	./scene

clean:
	rm -f $(PLAIN) contrast importer scene scene.obj scene.mtl

.PHONY: all clean
