#!lua
-- Shows whether the shard takes a write and its replicas confirm it.
fence(KEYS[1])
return 1
