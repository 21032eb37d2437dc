# What the generated sites are about: for each theme, groups of things.
tea: {Green: [Sencha, Matcha, Gunpowder, Genmaicha], Black: [Assam, Ceylon, Keemun, Darjeeling], Herbal: [Rooibos, Peppermint, Chamomile, Hibiscus]}
garden: {Tools: [Trowel, Rake, Shears, Hoe], Seeds: [Basil, Radish, Sunflower, Pumpkin], Watering: [Hose, Sprinkler, Rain barrel, Drip kit]}
cycle: {Parts: [Chain, Saddle, Brake pad, Inner tube], Clothing: [Helmet, Gloves, Jersey, Rain cape], Extras: [Bell, Pannier, Pump, Rear light]}
bakery: {Bread: [Rye loaf, Baguette, Focaccia, Sourdough], Cakes: [Carrot cake, Brownie, Cheesecake, Lemon tart], Pastry: [Croissant, Strudel, Eclair, Scone]}
office: {Paper: [Notebook, Envelope, Index card, Label sheet], Writing: [Pencil, Marker, Fountain pen, Eraser], Desk: [Stapler, Lamp, Letter tray, Scissors]}
camping: {Shelter: [Tent, Tarp, Hammock, Groundsheet], Cooking: [Stove, Kettle, Flask, Skillet], Hiking: [Compass, Rucksack, Head torch, Trail map]}
music: {Strings: [Violin, Cello, Banjo, Ukulele], Wind: [Flute, Oboe, Trumpet, Clarinet], Percussion: [Snare drum, Cymbal, Marimba, Tambourine]}
computer: {Input: [Keyboard, Mouse, Webcam, Microphone], Storage: [Hard disk, Memory card, Tape drive, Disk dock], Network: [Router, Switch, Patch cable, Antenna]}
pottery: {Tableware: [Mug, Bowl, Jug, Platter], Clay: [Stoneware, Porcelain, Terracotta, Raku], Studio: [Wheel, Kiln shelf, Sponge, Wire cutter]}
aquarium: {Fish: [Guppy, Tetra, Danio, Molly], Plants: [Java fern, Hornwort, Duckweed, Moss ball], Gear: [Filter, Heater, Air stone, Gravel]}
hardware: {Fixings: [Bolt, Washer, Rivet, Hinge], Hand tools: [Hammer, Chisel, Spanner, Pliers], Paint: [Primer, Varnish, Roller, Masking tape]}
grocer: {Fruit: [Apricot, Pear, Mango, Plum], Vegetables: [Leek, Fennel, Beetroot, Spinach], Pantry: [Lentils, Oats, Honey, Olive oil]}
