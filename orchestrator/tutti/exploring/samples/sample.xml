<?xml version="1.0"?>
<list><item count="2">milk</item></list>
